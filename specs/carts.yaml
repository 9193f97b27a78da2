# Optimal control in ten dimensions: stop five carts, joined by stiffening springs, with weak motors.
input: {domain: {}, channels: [x1, x2, x3, x4, x5, v1, v2, v3, v4, v5]}
data:
  kind: hamilton-jacobi-points
  box: [-1, 1]
  time: -3
  system:
    dynamics:
      x1: v1
      x2: v2
      x3: v3
      x4: v4
      x5: v5
      v1: a1 + sinh(x2 - x1) - sinh(x1)
      v2: a2 + sinh(x3 - x2) - sinh(x2 - x1)
      v3: a3 + sinh(x4 - x3) - sinh(x3 - x2)
      v4: a4 + sinh(x5 - x4) - sinh(x4 - x3)
      v5: a5 - sinh(x5 - x4)
    control:
      box: {a1: [-0.6, 0.6], a2: [-0.6, 0.6], a3: [-0.6, 0.6], a4: [-0.6, 0.6], a5: [-0.6, 0.6]}
    running_cost: (a1**2 + a2**2 + a3**2 + a4**2 + a5**2) / 2
  initial: 2*(x1**2 + x2**2 + x3**2 + x4**2 + x5**2 + v1**2 + v2**2 + v3**2 + v4**2 + v5**2)
