"""The solution at single points, with no grid, in up to 12 dimensions or more."""
