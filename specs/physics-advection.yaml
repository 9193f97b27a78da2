# Transport at a random speed a(x), learnt from the equation alone. The solution has a kink.
input: {domain: {x: [0, 1]}, channels: [a]}
output: {domain: {t: [0, 1], x: [0, 1]}, channels: [u]}
encoder: {kind: lift, width: 16}
approximator: {kind: fno, modes: 10}
decoder: {kind: project, hidden: 32}
physics:
  equations: ["u_t + a*u_x = 0"]
  conditions: {t_min: "u = sin(pi*x)", x_min: "u = sin(pi*t/2)"}
data:
  kind: equation
  inputs: {a: {kind: gaussian-process, formula: "g - g_min + 1"}}
  resolution: [100, 50]
  tolerance: 1e-3
training: {batch_size: 4, minutes: 14}
