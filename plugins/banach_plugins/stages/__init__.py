"""The built-in encoders, approximators and decoders.

In each package, `settings.py` holds what a spec can set and the type rules. It imports no JAX, so
validation is quick. `modules.py` holds the Equinox modules that the settings build.
"""
