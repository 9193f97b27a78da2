"""An encoder that reads the input at fixed points."""
