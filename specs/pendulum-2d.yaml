# Two pendulums' Hamilton–Jacobi equation with HJ-Net: a learned flow and moving least squares.
input: {domain: {x: [0, 2*pi], y: [0, 2*pi]}, periodic: true}
encoder: {kind: characteristics, points: 64}
approximator: learned-flow
decoder: mls
hardware: {precision: float64}
# A flow learns from characteristics, so it needs few pairs of functions.
data: {kind: hamilton-jacobi, hamiltonian: pendulum, time: 0.5, samples: 20}
