"""A learned Born series, for elliptic problems with rough coefficients."""
