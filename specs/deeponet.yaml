# DeepONet, on Burgers' equation.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: sensors
approximator: mlp
decoder: trunk
data: burgers
