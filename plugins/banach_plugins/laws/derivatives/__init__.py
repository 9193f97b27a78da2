"""The law that derivatives on grids must obey."""
