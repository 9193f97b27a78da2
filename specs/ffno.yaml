# The factorised Fourier neural operator, on Burgers' equation.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: lift
approximator: ffno
decoder: project
data: burgers
