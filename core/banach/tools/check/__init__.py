"""Tests laws on stages, operators and sources."""
