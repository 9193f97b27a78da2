"""Draws images/characteristics.png: `python docs/make_characteristics.py`."""

from dataclasses import replace
from pathlib import Path

import jax
import jax.numpy as jnp
import matplotlib.pyplot as plt
import numpy as np

import banach
from banach_plugins.hamilton_jacobi.solvers.settings import Rk4

PICTURE = Path(__file__).parent / "images" / "characteristics.png"
SETTINGS = ["data.hamiltonian=pendulum", "data.samples=2", "approximator.solver=rk4"]
TIME, SLICES = 2.0, 80
BLUE, ORANGE, GREY = "#1f5fa8", "#d9730d", "#9aa0a6"


def main() -> None:
    jax.config.update("jax_enable_x64", True)
    spec = banach.load_spec("caustic", [*SETTINGS, f"data.time={TIME}"])
    model = banach.train(spec)
    grid = banach.Grid.of(spec.problem.input.domain, 1024)
    (x,) = grid.coordinates
    initial = 0.5 * np.sin(x) + 0.2 * np.cos(2 * x)
    solution = model.predict(initial)

    states = [model.encoder(banach.Sampled(jnp.asarray(initial)[None], grid)).values]
    short = replace(model.approximator.equation, time=TIME / SLICES)
    for _ in range(SLICES):
        states.append(Rk4().advance(short, states[-1]))
    q, _, z = np.moveaxis(np.stack(states), 1, 0)
    least = z[-1] - np.interp(q[-1], x, solution, period=2 * np.pi) < 1e-3

    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    times = np.linspace(0, TIME, SLICES + 1)
    # The box is drawn from −π to π, where the pendulum's well is in the middle.
    for lap in 2 * np.pi * np.arange(-2, 2):
        for shown, colour in ((~least, GREY), (least, BLUE)):
            left.plot(q[:, ::3][:, shown[::3]] + lap, times, color=colour, linewidth=0.7)
        right.plot(q[-1] + lap, z[-1], ".", color=GREY, markersize=3, label="particles")
        right.plot(x + lap, initial, "--", color=ORANGE, label="u at time 0")
        right.plot(x + lap, solution, color=BLUE, linewidth=2, label=f"u at time {TIME:g}")
    left.set(title="Characteristics: blue ones carry the solution", ylabel="time", ylim=(0, TIME))
    right.set(title="The viscosity solution is the lowest branch", ylabel="u")
    right.legend(handles=right.lines[:3], frameon=False)
    for axes in (left, right):
        axes.set(xlim=(-np.pi, np.pi), xlabel="x")
        axes.set_xticks([-np.pi, 0, np.pi], ["−π", "0", "π"])
    figure.savefig(PICTURE, dpi=110)


if __name__ == "__main__":
    main()
