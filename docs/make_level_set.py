"""Draws images/level-set.png: `python docs/make_level_set.py`."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import LogNorm

import banach

PICTURE = Path(__file__).parent / "images" / "level-set.png"
BLUE, ORANGE = "#1f5fa8", "#d9730d"


def main() -> None:
    spec = banach.load_spec("level-set", ["data.test_samples=1"])
    pair = spec.data.test_pairs(spec.problem, None)
    initial, truth = pair.inputs.values[0, 0], pair.outputs.values[0, 0]
    solution = banach.train(spec).predict(initial)
    x, y = pair.inputs.grid.coordinates

    figure, (left, right) = plt.subplots(1, 2, figsize=(9.6, 3.6), layout="constrained")
    figure.colorbar(left.contourf(x, y, solution, 14, cmap="Blues", alpha=0.6), label="u")
    left.contour(x, y, initial, [0], colors=BLUE, linestyles="dashed")
    left.contour(x, y, solution, [0], colors=ORANGE, linewidths=2)
    left.set_title(f"The front at t = 0 (dashed) and {spec.data.time}", fontsize=10)
    errors = np.maximum(np.abs(solution - truth), 1e-8)
    figure.colorbar(right.pcolormesh(x, y, errors, norm=LogNorm(), cmap="Oranges"), label="error")
    right.set_title("The error from 129² samples", fontsize=10)
    for axes in (left, right):
        axes.set(xlabel="x", ylabel="y", aspect="equal")
    figure.savefig(PICTURE, dpi=110)


if __name__ == "__main__":
    main()
