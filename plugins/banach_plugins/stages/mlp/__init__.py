"""A fully connected network between two vectors."""
