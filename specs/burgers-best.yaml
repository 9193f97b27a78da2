# Burgers' equation on (0, 2π), as accurately as Banach can.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: {kind: lift, width: 32}
approximator: {kind: fno, modes: 20, layers: 5}
decoder: {kind: project, hidden: 32}
data: {kind: burgers, viscosity: 0.1, samples: 1000, resolution: 1024}
training:
  objective: {kind: coarse-to-fine, scale: 0.125, share: 0.95, low_pass: true}
  optimizer: {kind: soap, refresh: 20}
  schedule: exponential
  learning_rate: 2.5e-3
  batch_size: 20
  epochs: 10000
  minutes: 14
