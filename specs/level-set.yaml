# Two fronts grow at unit speed and merge: the eikonal equation, from a distance function.
input: {domain: {x: [-1, 1], y: [-1, 1]}}
data:
  kind: hamilton-jacobi
  hamiltonian: "norm(p_x, p_y)"
  time: 0.25
  initial:
    expression: "min(norm(x - a, y - b) - r, norm(x - c, y - d) - s)"
    parameters:
      a: [-0.45, -0.3]
      b: [-0.2, 0.2]
      r: [0.15, 0.3]
      c: [0.3, 0.45]
      d: [-0.2, 0.2]
      s: [0.15, 0.3]
  resolution: 129
