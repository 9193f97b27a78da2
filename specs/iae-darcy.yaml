# Darcy flow at 43², sampled from 421² solves, with IAE-Net.
input: {domain: {x: [0, 1], y: [0, 1]}}
encoder: {kind: lift, width: 16}
approximator: {kind: iae, blocks: 3, nodes: 6}
decoder: {kind: project, hidden: 32}
data: {kind: darcy, samples: 1000, test_samples: 100, resolution: 43}
training: {batch_size: 4, learning_rate: 6e-3, schedule: linear, minutes: 25}
