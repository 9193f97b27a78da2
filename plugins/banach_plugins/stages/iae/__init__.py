"""IAE-Net, a network of integral autoencoders."""
