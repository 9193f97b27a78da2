# Burgers' equation at the viscosity 0.01 over space and time, learnt from the equation alone.
input: {domain: {x: [0, 1]}, periodic: true, channels: [u0]}
output: {domain: {t: [0, 1], x: [0, 1]}, periodic: [x], channels: [u]}
encoder: {kind: lift, width: 16, coordinates: [t]}
approximator: {kind: fno, modes: [4, 14]}
decoder: {kind: project, hidden: 32}
physics:
  equations: ["u_t + u*u_x = 0.01*u_xx"]
  conditions: {t_min: "u = u0"}
data:
  kind: equation
  inputs: {u0: {kind: gaussian-series, shift: 25, power: 4, formula: "625*g"}}
  resolution: [26, 100]
training: {batch_size: 4, minutes: 14}
