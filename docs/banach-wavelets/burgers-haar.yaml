input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: haar
approximator: kernel
decoder: {kind: haar, levels: 7}
data: {kind: burgers, samples: 300}
