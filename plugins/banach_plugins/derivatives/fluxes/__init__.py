"""Fluxes on the faces between points, for rough coefficients."""
