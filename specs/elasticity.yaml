# The stress in a plate with a hole, from a shuffled cloud of its points, with anchored tokens.
input: {domain: {x: [0, 1], y: [0, 1]}, channels: 0, features: [neighbours]}
output: {channels: [von_mises]}
encoder: standardise
approximator: anchored-tokens
decoder: {kind: project, width: 48, hidden: 48}
data: {kind: elasticity, samples: 1000}
training: {minutes: 55, schedule: linear, validation: 0.02}
