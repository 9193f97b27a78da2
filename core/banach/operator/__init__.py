"""The three stages composed, and applied to sets of functions."""
