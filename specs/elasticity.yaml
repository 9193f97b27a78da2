# The stress in a plate with a hole, from a shuffled cloud of its points, with anchored tokens.
input: {domain: {x: [0, 1], y: [0, 1]}, channels: 0, features: [neighbours]}
output: {channels: [von_mises]}
encoder: standardise
approximator: {kind: anchored-tokens, reading_layers: 3}
decoder: {kind: project, width: 64, hidden: 64}
data: {kind: elasticity, samples: 1000}
training: {minutes: 55, schedule: linear, validation: 0.02}
