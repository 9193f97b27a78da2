"""States over time in a user's own files."""
