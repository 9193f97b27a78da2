"""A driven, damped string, whose next state is a linear function of all that a step reads."""

import numpy as np
import xarray as xr

from support import CIRCLE, circle

X = circle(12)
STEP = 0.5
EXACT = {
    "input": CIRCLE,
    "encoder": {"kind": "pca", "components": 12},
    "approximator": {"kind": "linear", "ridge": 1e-12},
    "decoder": {"kind": "pca", "components": 3},
    "hardware": {"precision": "float64"},
}
DATA = {
    "kind": "trajectories",
    "states": {"file": "waves.nc", "key": "u"},
    "parameters": {"file": "waves.nc", "key": "gravity"},
    "static": {"file": "waves.nc", "key": "load"},
    "forcing": {"file": "waves.nc", "key": "push"},
    "history": 2,
}


def driven_waves(runs, frames, seed=0):
    """The state `u`, with the parameter `gravity`, the static `load` and the forcing `push`."""
    rng = np.random.default_rng(seed)
    shapes = np.array([np.ones_like(X), np.cos(X), np.sin(X)])
    gravity = rng.uniform(-1, 1, runs)
    load = rng.uniform(-1, 1, (runs, 1)) * np.cos(X)
    u = np.zeros((runs, frames, len(X)))
    u[:, :2] = rng.uniform(-1, 1, (runs, 2, 3)) @ shapes
    push = rng.uniform(-1, 1, (frames, runs)).T
    for n in range(1, frames - 1):
        driven = gravity[:, None] + load + (push[:, n] + 2 * push[:, n + 1])[:, None] * np.sin(X)
        u[:, n + 1] = 1.2 * u[:, n] - 0.8 * u[:, n - 1] + 0.1 * driven
    variables = {
        "u": (("run", "time", "x"), u, {"units": "m"}),
        "gravity": ("run", gravity),
        "load": (("run", "x"), load),
        "push": (("run", "time"), push),
    }
    times = ("time", 10 + STEP * np.arange(frames), {"units": "s"})
    return xr.Dataset(variables, {"time": times, "x": X})


def known_until(waves, frames):
    """The runs with NaN for every state after the first few."""
    return waves.assign(u=waves.u.where(waves.time < waves.time[frames]))
