# Inverse Helmholtz scattering, from the far field to the medium, with IAE-Net.
input:
  domain: {x: [-0.5, 0.5], y: [-0.5, 0.5]}  # directions, in turns
  periodic: true
  grid: left
  channels: [real, imaginary]
output: {periodic: false}
encoder: lift
approximator: iae
decoder: project
data: {kind: helmholtz, direction: inverse}
