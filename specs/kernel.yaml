# Kernel ridge regression between principal components, on Burgers' equation.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: pca
approximator: kernel
decoder: pca
data: burgers
