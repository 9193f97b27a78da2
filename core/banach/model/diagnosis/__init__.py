"""Why a model's error is what it is, and what to try next."""
