# The setting of the sample-rate theorem: inputs on a manifold, noisy outputs, split data.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: {kind: pca, components: 16}
approximator: {kind: bounded-relu, dimension: 4}
decoder: {kind: pca, components: 12}
data:
  kind: burgers
  initial: {kind: manifold, dimension: 4}
  output_noise: 0.05
  samples: 2000
  resolution: 64
training: {fit_share: 0.5}
