"""The norms in which training measures errors."""
