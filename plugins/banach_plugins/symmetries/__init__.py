"""Symmetries that map a grid onto itself, so that augmentation adds no interpolation error."""
