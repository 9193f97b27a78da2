# Burgers' equation on (0, 2π) with a Fourier neural operator: the place to start.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: {kind: lift, width: 32}
approximator: {kind: fno, modes: 16, layers: 4}
decoder: project
data: {kind: burgers, viscosity: 0.1, samples: 1000, resolution: 256}
training: {epochs: 30}
