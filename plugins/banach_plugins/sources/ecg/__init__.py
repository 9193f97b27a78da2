"""Synthetic recordings of a mother's and a fetus's heartbeats."""
