"""Objectives, losses and optimisers."""
