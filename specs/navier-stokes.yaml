# The Navier–Stokes benchmark of Li et al. (2021): ten frames go in, and ten are rolled out.
input: {domain: {x: [0, 1], y: [0, 1]}, periodic: true, channels: [vorticity]}
encoder: {kind: lift, width: 12}
approximator: {kind: gated-filters, layers: 8}
decoder: affine
step: {conserve: true}
data: {kind: navier-stokes, history: 10}
training:
  # Ten steps need little damping, and in this problem the state changes much in each.
  objective: {kind: unrolled, steps: 2, noise: 0.05}
  batch_size: 2
  validation: 0.02
  minutes: 60
