"""Functions sampled on meshes, and the numerics that stages share."""
