# One integral autoencoder, on Burgers' equation.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: integral
approximator: mlp
decoder: integral
data: burgers
