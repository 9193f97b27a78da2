"""Numerics on scattered points: binning, nearest neighbours and moving least squares.

Positions have shape (point, dimension). Every array's shape is static, so all of it compiles.
"""
