"""The time to reach the error of DeepXDE's physics-informed DeepONet, on diffusion and reaction.

    pip install ".[peers]"
    python benchmarks/physics_deepxde.py MINUTES [--inputs FOLDER]

DeepXDE trains for MINUTES, with its PyTorch backend and its zero coordinate shift, which is its
quickest way. Banach then trains for a twentieth of that, and for twice as long until it is as
accurate. Each run has a process of its own, and nothing is compiled beforehand.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np

import banach
from banach.data import relative_errors
from machine import alone, describe, table_head
from physics_problems import PUBLISHED, error_of

PROBLEM = PUBLISHED["diffusion-reaction"]
SENSORS = 50


def train_peer(minutes: float, sources: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, int]:
    """Its predictions for `sources` at `points`, which are (x, t), and the steps that it took."""
    os.environ["DDE_BACKEND"] = "pytorch"
    import deepxde as dde

    def residual(shifts, u, g):
        slopes = dde.zcs.LazyGrad(shifts, u)
        return slopes.compute((0, 1)) - 0.01 * slopes.compute((2, 0)) - 0.01 * u**2 - g

    dde.config.set_random_seed(0)
    box = dde.geometry.GeometryXTime(dde.geometry.Interval(0, 1), dde.geometry.TimeDomain(0, 1))
    conditions = [
        dde.icbc.DirichletBC(box, lambda _: 0, lambda _, on_wall: on_wall),
        dde.icbc.IC(box, lambda _: 0, lambda _, at_start: at_start),
    ]
    pde = dde.data.TimePDE(
        box, residual, conditions, num_domain=200, num_boundary=40, num_initial=20
    )
    sensors = np.linspace(0, 1, SENSORS)
    data = dde.zcs.PDEOperatorCartesianProd(
        pde, dde.data.GRF(length_scale=0.2), sensors[:, None], 1000, [0], num_test=10, batch_size=50
    )
    layers = [128] * 3
    net = dde.nn.DeepONetCartesianProd([SENSORS, *layers], [2, *layers], "tanh", "Glorot normal")
    model = dde.zcs.Model(data, net)
    model.compile("adam", lr=5e-4, verbose=0)
    timer = dde.callbacks.Timer(minutes)
    model.train(iterations=10**7, display_every=10**7, callbacks=[timer], verbose=0)
    x = np.linspace(0, 1, sources.shape[1])
    readings = np.array([np.interp(sensors, x, source) for source in sources], np.float32)
    return model.predict((readings, points.astype(np.float32))), model.train_state.step


def train_banach(minutes: float, folder: Path | None) -> tuple[float, float, float]:
    """The error, the seconds of training, and the seconds with setting up and compiling."""
    started = time.perf_counter()
    model = banach.train(PROBLEM.load(f"training.minutes={minutes}"), quiet=True)
    seconds = time.perf_counter() - started
    return error_of(model, PROBLEM.test_pairs(folder)), model.metadata.training_seconds, seconds


def main(minutes: float, folder: Path | None) -> None:
    print(describe("banach", "jax", "deepxde", "torch"), end="\n\n")
    test = PROBLEM.test_pairs(folder)
    points = test.outputs.mesh.coordinates[::-1].reshape(2, -1).T
    predicted, steps = alone(train_peer, minutes, test.inputs.values[:, 0], points)
    goal = relative_errors(predicted.reshape(test.outputs.values.shape), test.outputs).mean()
    print(table_head("Library", "Error", "Training, s", "Sooner", "With compiling, s", "Sooner"))
    peer = 60 * minutes
    print(f"| DeepXDE, {steps} steps | {goal:.2%} | {peer:.0f} | | {peer:.0f} | |", flush=True)
    for share in (0.05, 0.1, 0.2, 0.4, 0.8):
        error, training, whole = alone(train_banach, share * minutes, folder)
        times = f"{training:.1f} | {peer / training:.1f}× | {whole:.0f} | {peer / whole:.1f}×"
        print(f"| Banach | {error:.2%} | {times} |", flush=True)
        if error <= goal:
            return


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float)
    parser.add_argument("--inputs", type=Path)
    options = parser.parse_args()
    main(options.minutes, options.inputs)
