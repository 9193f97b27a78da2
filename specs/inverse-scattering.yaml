# Inverse Helmholtz scattering, from the far field to the medium, with IAE-Net.
# The default nodes are too few for so many waves. On a CPU, start from `iae-scattering`.
input:
  domain: {x: [-0.5, 0.5], y: [-0.5, 0.5]}  # here directions, in turns
  periodic: true
  channels: [real, imaginary]
output: {channels: 1}
encoder: lift
approximator: iae
decoder: project
data: {kind: helmholtz, direction: inverse}
