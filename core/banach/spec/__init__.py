"""The spec language: reading, overriding, type-checking and its JSON Schema."""
