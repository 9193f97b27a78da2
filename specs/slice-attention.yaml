# Transolver's slice attention, on Burgers' equation. Slices need the coordinates.
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: {kind: lift, coordinates: true}
approximator: slice-attention
decoder: project
data: burgers
