# IAE-Net with residual skips in place of dense ones, on Burgers' equation.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: lift
approximator: {kind: iae, skips: residual}
decoder: project
data: burgers
