# A Dubins car's reachable tube: the states from which it can reach a disc within 1.5 time units.
input: {domain: {x: [-2.5, 2.5], y: [-2.5, 2.5], theta: [0, 2*pi]}, periodic: [theta]}
data:
  kind: hamilton-jacobi
  system:
    dynamics: {x: cos(theta), y: sin(theta), theta: turn}
    control: {box: {turn: [-2, 2]}}
  initial: norm(x, y) - 0.5
  time: -1.5
  tube: true
  resolution: 48
