# The Navier–Stokes benchmark of Li et al. (2021): ten frames go in, and ten are rolled out.
input: {domain: {x: [0, 1], y: [0, 1]}, periodic: true, channels: [vorticity]}
encoder: lift
approximator: fno
decoder: project
step: {conserve: true}
data: {kind: navier-stokes, history: 10}
