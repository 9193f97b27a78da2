# The sample-rate theorem's setting: a Lipschitz map on a manifold, noisy outputs, split data.
input: {domain: {x: [0, 2*pi]}, periodic: true}
output: {domain: {}}
encoder: {kind: pca, components: 32}
approximator: {kind: bounded-relu, dimension: 4}
decoder: {kind: pca, components: 1}
data:
  kind: lipschitz-functional
  inputs: {kind: manifold, dimension: 4}
  output_noise: 0.05
  samples: 2000
  test_samples: 1000
training: {fit_share: 0.5}
