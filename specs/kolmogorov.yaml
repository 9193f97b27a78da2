# Kolmogorov flow, with a viscosity for each run.
input: {domain: {x: [0, 2*pi], y: [0, 2*pi]}, periodic: true, channels: [vorticity]}
encoder: lift
approximator: fno
decoder: project
step: {conserve: true}
data: kolmogorov
