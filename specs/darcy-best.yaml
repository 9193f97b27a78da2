# Darcy flow at 85², sampled from 421² solves, as accurately as Banach can: a learned Born series.
input: {domain: {x: [0, 1], y: [0, 1]}}
encoder: {kind: lift, width: 16}
approximator: born
decoder: {kind: project, hidden: 16}
data: {kind: darcy, samples: 1000, resolution: 85}
training: {loss: {kind: h1, weight: 0.02}, schedule: linear, epochs: 40}
