# Diffusion and reaction with a random source g(x), learnt from the equation alone.
input: {domain: {x: [0, 1]}, channels: [g]}
output: {domain: {t: [0, 1], x: [0, 1]}, channels: [u]}
encoder: {kind: pca, components: 14}
approximator: {kind: mlp, width: 64, layers: 1}
decoder: {kind: pca, components: 32}
physics:
  equations: ["u_t = 0.01*u_xx + 0.01*u**2 + g"]
  conditions: {t_min: "u = 0", x_min: "u = 0", x_max: "u = 0"}
data: {kind: equation, resolution: [34, 100]}
training: {learning_rate: 1e-2}
