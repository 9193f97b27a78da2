# The pendulum's Hamilton–Jacobi equation with HJ-Net: a learned flow and moving least squares.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: {kind: characteristics, points: 128}
approximator: learned-flow
decoder: mls
hardware: {precision: float64}
data: {kind: hamilton-jacobi, hamiltonian: "p_x**2 / 2 - cos(x)", time: 0.5}
