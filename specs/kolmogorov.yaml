# Kolmogorov flow, with a viscosity for each run: the place to start with trajectories.
input: {domain: {x: [0, 2*pi], y: [0, 2*pi]}, periodic: true, channels: [vorticity]}
encoder: {kind: lift, width: 16}
approximator: gated-filters
decoder: affine
step: {conserve: true}
data: kolmogorov
training: {objective: {kind: unrolled, steps: 4}}
