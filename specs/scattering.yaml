# Helmholtz scattering, from the medium to the far field, with IAE-Net.
input: {domain: {x: [-0.5, 0.5], y: [-0.5, 0.5]}, grid: left}
output: {periodic: true, channels: [real, imaginary]}  # x and y are directions, in turns
encoder: lift
approximator: iae
decoder: project
data: helmholtz
