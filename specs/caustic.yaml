# A free particle's Hamilton–Jacobi equation past its first caustic, where the solution has kinks.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: {kind: characteristics, points: 256}
approximator: exact-flow
decoder: viscosity
hardware: {precision: float64}
data: {kind: hamilton-jacobi, hamiltonian: "p_x**2 / 2", time: 2, samples: 20}
