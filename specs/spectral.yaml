# A network between Fourier coefficients, on Burgers' equation.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: fourier
approximator: mlp
decoder: fourier
data: burgers
