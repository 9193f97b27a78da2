# A learned Born series, on Burgers' equation. It is made for elliptic problems: see darcy-best.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: lift
approximator: born
decoder: project
data: burgers
