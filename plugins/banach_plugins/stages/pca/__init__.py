"""An encoder and a decoder in the principal components of the training functions."""
