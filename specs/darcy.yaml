# Darcy flow at 85², sampled from 421² solves, with a Fourier neural operator.
input: {domain: {x: [0, 1], y: [0, 1]}}
encoder: {kind: lift, width: 24}
approximator: {kind: fno, modes: 10, padding: 0.15}
decoder: project
data: {kind: darcy, samples: 1000, resolution: 85}
training: {epochs: 20, batch_size: 8}
