"""Operators: building, applying, saving and scoring them."""
