# Burgers' equation on (0, 2π), as accurately as Banach can.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: {kind: lift, width: 32}
approximator: {kind: fno, modes: 16}
decoder: project
data: {kind: burgers, viscosity: 0.1, samples: 1000, resolution: 1024}
training:
  objective: {kind: coarse-to-fine, scale: 0.25, share: 0.85}
  schedule: linear
  learning_rate: 1.5e-3
  batch_size: 40
  epochs: 1000
  minutes: 14
