"""The source that pairs initial data with their viscosity solutions."""
