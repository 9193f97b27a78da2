"""A network on meshes whose tokens are anchored at fixed places."""
