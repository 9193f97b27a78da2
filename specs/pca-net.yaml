# PCA-Net, on Burgers' equation.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: pca
approximator: mlp
decoder: pca
data: burgers
