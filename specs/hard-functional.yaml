# A functional that is smooth and yet hard to learn: the curse of parametric complexity.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: {kind: pca, components: 31}
approximator: mlp
decoder: {kind: pca, components: 1}
data: {kind: hard-functional, samples: 10000, test_samples: 1000}
