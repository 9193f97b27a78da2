# The Fourier transformer, on Burgers' equation.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: lift
approximator: {kind: transformer, attention: fourier}
decoder: project
data: burgers
