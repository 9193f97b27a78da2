# Diffusion and reaction with a random source: a DeepONet that learns from the equation alone.
input: {domain: {x: [0, 1]}, channels: [g]}
output: {domain: {t: [0, 1], x: [0, 1]}, channels: [u]}
encoder: {kind: sensors, points: 32}
approximator: {kind: mlp, width: 64, layers: 2}
decoder: {kind: trunk, terms: 48}
physics:
  equations: ["u_t = 0.01*u_xx + 0.01*u**2 + g"]
  conditions: {t_min: "u = 0", x_min: "u = 0", x_max: "u = 0"}
data: {kind: equation, resolution: [34, 100]}
