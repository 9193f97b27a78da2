"""Judges rollouts against true trajectories: scores, a linear baseline, and bands by step."""
