"""The roles that plugins fill, and the registry that finds them."""
