# The Galerkin transformer, on Burgers' equation.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: lift
approximator: transformer
decoder: project
data: burgers
