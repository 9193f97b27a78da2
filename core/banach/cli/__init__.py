"""The `banach` command."""
