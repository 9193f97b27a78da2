"""An encoder and a decoder that act on each point alone."""
