"""The solution at single points, with no grid, in up to 24 dimensions."""
