# Darcy flow at 85², learnt from the equation alone, and tested against solves at 421².
input: {domain: {x: [0, 1], y: [0, 1]}, channels: [a]}
output: {channels: [u]}
encoder: {kind: lift, width: 16}
approximator: born
decoder: {kind: project, hidden: 16}
physics:
  equations: ["-div(a*grad(u)) = 1"]
  conditions: {boundary: "u = 0"}
data: {kind: darcy, samples: 0, test_samples: 50, resolution: 85}
training: {batch_size: 2, schedule: linear, minutes: 5}
