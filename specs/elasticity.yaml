# The stress in a plate with a hole, from a shuffled cloud of its points, with token attention.
input: {domain: {x: [0, 1], y: [0, 1]}, channels: 0, features: [distance, normal]}
output: {channels: [von_mises]}
encoder: {kind: lift, width: 48}
approximator: {kind: token-attention, tokens: 32, layers: 4, harmonics: 4}
decoder: {kind: project, hidden: 48}
data: {kind: elasticity, samples: 1000}
training:
  minutes: 55
  optimizer: {kind: soap, refresh: 25, weight_decay: 0.01}
  learning_rate: 3e-3
  schedule: linear
  batch_size: 4
  validation: 0.02
