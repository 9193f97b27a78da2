# A ResNet with interpolation, on Burgers' equation.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: lift
approximator: resnet
decoder: project
data: burgers
