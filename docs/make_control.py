"""Draws images/dubins.png and images/carts.png: `python docs/make_control.py`."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import banach

IMAGES = Path(__file__).parent / "images"
BLUES, ORANGE, GREY = ["#9cc3e6", "#5793cf", "#1f5fa8"], "#d9730d", "#9aa0a6"


def draw_dubins() -> None:
    model = banach.train("dubins")
    times = [-0.5, -1.0, -1.5]
    result = model.solve(times=times, extras=["control"]).sel(theta=0)
    print(result.method.values, result.error_estimate.values)
    starts = np.array([[-1.6, 0.6, 0], [-0.6, -1.4, 0], [0.1, 1.1, 0], [-1.2, -0.7, 0]])
    paths = model.paths(points=starts)

    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4.3), layout="constrained")
    for time, colour in zip(times[::-1], BLUES, strict=True):
        values = result.output.sel(time=time).T
        left.contourf(result.x, result.y, values, [-9, 0], colors=[colour])
        left.fill([], [], color=colour, label=f"within {-time:g}")
    left.plot(paths.x.T, paths.y.T, color=ORANGE)
    left.plot(*starts[:, :2].T, ">", color=ORANGE, label="optimal paths")
    left.legend(loc="lower right", frameon=False)
    left.set_title("Where a car that heads right can reach the disc from")
    last = result.sel(time=times[-1])
    turn = last.turn.where((last.output < 0) & (np.hypot(last.x, last.y) > 0.5)).T
    shown = right.pcolormesh(result.x, result.y, turn, cmap="coolwarm")
    figure.colorbar(shown, ticks=[-2, 0, 2], label="turn (positive is left)", shrink=0.8)
    right.set_title("The optimal control there")
    for axes in (left, right):
        axes.add_patch(plt.Circle((0, 0), 0.5, fill=False, color="black"))
        axes.set(xlabel="x", ylabel="y", aspect="equal")
    figure.savefig(IMAGES / "dubins.png", dpi=110)


def draw_carts() -> None:
    path = banach.train("carts").paths(np.array([0.8, -0.5, 0.9, 0.2, -0.9, 0, 0.5, 0, -0.5, 0]))
    print(path.method.item(), path.cost[-1].item(), path.error_estimate.item())
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
    for cart, colour in enumerate(plt.cm.viridis(np.linspace(0, 0.85, 5)), start=1):
        left.plot(path.time, path[f"x{cart}"], color=colour, label=f"cart {cart}")
        right.plot(path.time, path[f"a{cart}"], color=colour)
    for bound in (-0.6, 0.6):
        right.axhline(bound, color=GREY, linestyle="--", linewidth=0.8)
    left.set(xlabel="time", ylabel="position", title="The optimal path")
    right.set(xlabel="time", ylabel="force", title="The optimal control, and its bounds")
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(IMAGES / "carts.png", dpi=110)


if __name__ == "__main__":
    draw_carts()
    draw_dubins()
