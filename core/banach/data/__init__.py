"""Sets of functions: read from files or generated, checked and split."""
