"""A network of products of filtered fields, whose filters reach from one cell to the domain."""
