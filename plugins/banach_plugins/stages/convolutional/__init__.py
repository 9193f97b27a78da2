"""The U-Net and the dilated residual network."""
