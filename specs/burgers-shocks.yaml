# Burgers' equation on (0, 1) with a viscosity so low that shocks form, with IAE-Net.
input: {domain: {x: [0, 1]}, periodic: true}
encoder: lift
approximator: iae
decoder: project
data: {kind: burgers, viscosity: 1e-4}
