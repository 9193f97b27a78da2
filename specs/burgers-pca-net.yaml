# Burgers' equation on (0, 2π) with PCA-Net.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: {kind: pca, components: 32}
approximator: mlp
decoder: pca
data: {kind: burgers, viscosity: 0.1, samples: 1000, resolution: 256}
