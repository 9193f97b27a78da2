"""One FNO training step beside neuraloperator's: same architecture, batch, loss and optimiser.

    pip install ".[peers]"
    python benchmarks/fno_step.py 64x64 1024

Each library runs in a process of its own, in turns, so that neither's threads disturb the other.
"""

import multiprocessing
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from machine import describe

BATCH, LAYERS, HIDDEN = 20, 4, 64
#: Width and modes, by dimension.
SIZES = {1: (64, 16), 2: (32, 12), 3: (16, 6)}
ROUNDS, SECONDS = 2, 4

Shape = tuple[int, ...]
Stepper = tuple[Callable[[], float], int]


def fields(shape: Shape) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((2, BATCH, *shape), np.float32)


def banach_step(shape: Shape) -> Stepper:
    import banach
    from banach.models.building import count_numbers
    from banach.training.preparation import prepare
    from banach.training.step import Step

    width, modes = SIZES[len(shape)]
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "fields.npz"), *fields(shape))
        arrays = {
            side: {"file": path, "key": f"arr_{n}"} for n, side in enumerate(("input", "output"))
        }
        spec = {
            "input": {"domain": dict.fromkeys("xyz"[: len(shape)], (0, 1)), "grid": "left"},
            "encoder": {"kind": "lift", "width": width},
            "approximator": {"kind": "fno", "modes": modes, "layers": LAYERS, "padding": 0},
            "decoder": {"kind": "project", "hidden": HIDDEN},
            "data": {"kind": "files", **arrays, "test": 0},
            "hardware": {"platform": "cpu"},
            "training": {"batch_size": BATCH, "validation": 0, "optimizer": "adamw"},
        }
        lesson, operator = prepare(banach.load_spec(spec))
    (phase,) = lesson.spec.training.objective.phases(lesson)
    step = Step(operator, phase)
    state = [step.weights, step.initial_state()]

    def run() -> float:
        *state[:], loss = step(*state, phase.batch(0), 0.5)
        return float(loss)

    return run, count_numbers(step.weights)


def peer_step(shape: Shape) -> Stepper:
    import torch
    from neuralop import LpLoss
    from neuralop.models import FNO
    from neuralop.utils import count_model_params

    width, modes = SIZES[len(shape)]
    model = FNO(
        n_modes=(2 * modes,) * len(shape),  # it counts both signs
        in_channels=1,
        out_channels=1,
        hidden_channels=width,
        n_layers=LAYERS,
        lifting_channel_ratio=0,  # one affine map, as ours is
        projection_channel_ratio=HIDDEN // width,
        use_channel_mlp=False,
    )
    inputs, outputs = torch.from_numpy(fields(shape))[:, :, None]
    optimizer, relative_l2 = torch.optim.AdamW(model.parameters()), LpLoss(d=len(shape))

    def run() -> float:
        optimizer.zero_grad()
        loss = relative_l2(model(inputs), outputs)
        loss.backward()
        optimizer.step()
        return loss.item()

    return run, count_model_params(model)


def measure(make: Callable[[Shape], Stepper], shape: Shape) -> tuple[list[float], int]:
    run, parameters = make(shape)
    run(), run()
    times: list[float] = []
    while sum(times) < SECONDS or len(times) < 3:
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
    return times, parameters


def main(cases: list[str]) -> None:
    print(describe("banach", "jax", "neuraloperator", "torch"))
    print("| Grid | Banach, ms | neuraloperator, ms | Ratio | Parameters |\n|---|---|---|---|---|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for case in cases:
            shape = tuple(map(int, case.split("x")))
            runs = [
                pool.apply(measure, (make, shape)) for make in [banach_step, peer_step] * ROUNDS
            ]
            ours, theirs = (
                1000 * statistics.median(each for times, _ in runs[side::2] for each in times)
                for side in (0, 1)
            )
            counts = f"{runs[0][1]:,} and {runs[1][1]:,}"
            print(f"| {case} | {ours:.0f} | {theirs:.0f} | {theirs / ours:.1f} | {counts} |")


if __name__ == "__main__":
    main(sys.argv[1:] or ["64x64"])
