# IAE-Net, on Burgers' equation.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: lift
approximator: iae
decoder: project
data: burgers
