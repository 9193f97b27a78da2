"""Objectives, losses, optimisers and observers."""
