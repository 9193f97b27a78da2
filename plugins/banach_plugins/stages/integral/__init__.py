"""An encoder and a decoder that are integral transforms with learned kernels."""
