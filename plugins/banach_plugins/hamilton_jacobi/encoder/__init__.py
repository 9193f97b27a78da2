"""The encoder that starts particles from the initial data."""
