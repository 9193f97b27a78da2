# Advection on a torus, by exact characteristics and Hermite moving least squares.
input: {domain: {x: [0, 2*pi], y: [0, 2*pi]}, periodic: true}
encoder: {kind: characteristics, points: 128}
approximator: exact-flow
decoder: {kind: mls, hermite: true}
hardware: {precision: float64}
data:
  kind: hamilton-jacobi
  hamiltonian: "(1 + sin(y) / 2) * p_x + (1 + sin(x) / 2) * p_y"
  time: 0.5
  samples: 20
