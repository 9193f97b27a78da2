# The Fourier neural operator, on Burgers' equation.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: lift
approximator: fno
decoder: project
data: burgers
