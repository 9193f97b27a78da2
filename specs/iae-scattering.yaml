# Helmholtz scattering at a third of the published size, with IAE-Net.
input: {domain: {x: [-0.5, 0.5], y: [-0.5, 0.5]}, periodic: true}
output: {channels: [real, imaginary]}  # here x and y are directions, in turns
encoder: {kind: lift, width: 8}
approximator: {kind: iae, blocks: 3, nodes: 16, band: 4}
decoder: affine
data: {kind: helmholtz, frequency: 6*pi, width: 0.045, resolution: 27, samples: 10000, test_samples: 100}
training: {schedule: linear, minutes: 25}
