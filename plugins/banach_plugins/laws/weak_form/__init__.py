"""The law that derivatives on meshes must obey."""
