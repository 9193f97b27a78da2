"""The stress in a plate with a hole of random shape."""
