"""`banach tune`: a search for better settings, on validation data."""
