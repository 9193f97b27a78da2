# Helmholtz scattering, from the medium to the far field, with IAE-Net.
# The default nodes are too few for so many waves. On a CPU, start from `iae-scattering`.
input: {domain: {x: [-0.5, 0.5], y: [-0.5, 0.5]}, periodic: true}
output: {channels: [real, imaginary]}  # here x and y are directions, in turns
encoder: lift
approximator: iae
decoder: project
data: helmholtz
