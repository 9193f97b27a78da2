"""Small problems whose answers are known in closed form."""

import json

import numpy as np

from banach import Callback, Grid
from banach.spaces import Axis, Domain

CIRCLE = {"domain": {"x": [0, "2*pi"]}, "periodic": True}
TINY_FNO = {
    "encoder": {"kind": "lift", "width": 6},
    "approximator": {"kind": "fno", "modes": 3, "layers": 2},
    "decoder": {"kind": "project", "hidden": 8},
}
RIDGE = {
    "encoder": {"kind": "pca", "components": 8},
    "approximator": "linear",
    "decoder": {"kind": "pca", "components": 8},
}
TINY_MLP = RIDGE | {"approximator": {"kind": "mlp", "width": 16, "layers": 1}}


def grid(*shape, periodic=False, placement=None):
    """A grid on the unit box."""
    placement = placement or ("left" if periodic else "nodes")
    axes = tuple(Axis(name, 0, 1, periodic, placement) for name in "xyz"[: len(shape)])
    return Grid(Domain(axes), shape)


def heat_pairs(count, x, seed=0):
    """Three random waves on the circle, before and after the heat equation acts for time 0.1."""
    k = np.arange(1, 4)[:, None]
    waves = np.concatenate([np.cos(k * x), np.sin(k * x)])
    amplitudes = np.random.default_rng(seed).standard_normal((count, 6))
    return amplitudes @ waves, amplitudes @ (np.tile(np.exp(-0.1 * k**2), (2, 1)) * waves)


def circle(points):
    return 2 * np.pi * np.arange(points) / points


def write_problem(folder, inputs=None, outputs=None, *, data=(), **sections):
    """Save pairs and a spec for them, by default heat flow fitted by ridge regression."""
    if inputs is None:
        inputs, outputs = heat_pairs(40, circle(32))
    np.savez(folder / "pairs.npz", a=inputs, u=outputs)
    files = {
        "kind": "files",
        "input": {"file": "pairs.npz", "key": "a"},
        "output": {"file": "pairs.npz", "key": "u"},
    }
    spec = {"input": CIRCLE, **RIDGE, "data": files | dict(data), **sections}
    (folder / "spec.json").write_text(json.dumps(spec, indent=1))
    return folder / "spec.json"


def relative(found, expected):
    return np.linalg.norm(np.asarray(found) - expected) / np.linalg.norm(expected)


class Interrupt(Callback):
    """Acts as Ctrl-C would at the end of an epoch."""

    def __init__(self, at):
        self.at = at

    def on_epoch(self, epoch):
        if epoch.epoch == self.at:
            raise KeyboardInterrupt
