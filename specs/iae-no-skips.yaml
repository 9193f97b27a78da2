# IAE-Net without skips, on Burgers' equation.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: lift
approximator: {kind: iae, skips: none}
decoder: project
data: burgers
