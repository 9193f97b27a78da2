"""Files that run a model without Banach."""
