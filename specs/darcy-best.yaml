# Darcy flow at 85², sampled from 421² solves, as accurately as Banach can: a learned Born series.
input: {domain: {x: [0, 1], y: [0, 1]}}
encoder: {kind: lift, width: 16}
approximator: born
decoder: {kind: project, hidden: 16}
data: {kind: darcy, samples: 1000, resolution: 85}
training:
  loss: {kind: h1, weight: 0.03}
  optimizer: {kind: soap, refresh: 20, weight_decay: 0.01}
  schedule: linear
  learning_rate: 6e-3
  batch_size: 2
  epochs: 1000
  minutes: 14
