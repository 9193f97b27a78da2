"""A measured gas jet: Banach beside a linear model, at 1, 5 and 20 steps, and over 1000.

    python benchmarks/jet.py jet.npz 3

The file holds `velocity`, of shape (1000, 57, 30, 2), with `x` and `y`. It is the first half of the
PIV frames of MODULO's fourth example (Mendez and the von Karman Institute, arXiv:1804.09646), at
every second point. The first 800 frames train, and rollouts start from each of the others.
"""

import argparse
from pathlib import Path

import numpy as np

import banach
from machine import describe, table_head

HISTORY = 3
LEADS = (1, 5, 20)
LINEAR_RANK = 200
SCORED_FRAMES = 200


def train_banach(
    known: np.ndarray, ends: dict[str, list[float]], minutes: float, overrides: list[str]
) -> banach.Model:
    """The mean flow of the `known` frames is a static input."""
    spec = {
        "input": {"domain": ends, "channels": ["u", "v"]},
        "encoder": {"kind": "lift", "width": 16},
        "approximator": {"kind": "gated-filters", "layers": 2},
        "decoder": "affine",
        "data": {"kind": "trajectories", "history": HISTORY, "test": 0},
        "training": {
            "objective": {"steps": max(LEADS), "single": 0.4},
            "batch_size": 1,
            "minutes": minutes,
            "calibration": 0,
        },
    }
    data = {"states": known[None], "static": {"mean": known.mean(axis=0)[None]}}
    return banach.train(spec, data=data, overrides=overrides, quiet=True)


def linear_rollout(known: np.ndarray, starts: np.ndarray, steps: int) -> np.ndarray:
    """Least squares from one frame's leading principal components to the next's."""
    mean = known.mean(axis=0)
    centred = (known - mean).reshape(len(known), -1)
    basis = np.linalg.svd(centred, full_matrices=False)[2][:LINEAR_RANK]
    matrix = np.linalg.lstsq(centred[:-1] @ basis.T, centred[1:] @ basis.T)[0]
    latent = (starts - mean).reshape(len(starts), -1) @ basis.T
    states = []
    for _ in range(steps):
        latent = latent @ matrix
        states.append(mean + (latent @ basis).reshape(starts.shape))
    return np.stack(states, axis=1)


def error_at(lead: int, rollouts: np.ndarray, frames: np.ndarray) -> float:
    """The mean relative error after `lead` steps, of rollouts that start at each of the frames."""
    truth = frames[lead:].reshape(len(frames) - lead, -1)
    found = rollouts[: len(truth), lead - 1].reshape(truth.shape)
    return float(np.mean(np.linalg.norm(found - truth, axis=1) / np.linalg.norm(truth, axis=1)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("minutes", type=float, help="the time budget of training")
    parser.add_argument("overrides", nargs="*", help="changes to the spec")
    parser.add_argument("--known", type=int, default=800, help="600 leaves the test frames unseen")
    arguments = parser.parse_args()
    with np.load(arguments.file) as file:
        velocity = file["velocity"].astype(np.float32)
        ends = {name: [float(file[name][0]), float(file[name][-1])] for name in "xy"}
    first = arguments.known
    known, scored = velocity[:first], velocity[first : first + SCORED_FRAMES]
    model = train_banach(known, ends, arguments.minutes, arguments.overrides)

    mean = known.mean(axis=0)
    histories = velocity[np.arange(first, first + len(scored))[:, None] + np.arange(1 - HISTORY, 1)]
    shape = (len(scored), max(LEADS), *mean.shape)
    rollouts = {
        "Keeping the state": np.broadcast_to(scored[:, None], shape),
        "The mean flow": np.broadcast_to(mean, shape),
        "Linear": linear_rollout(known, scored, max(LEADS)),
        "Banach": model.rollout(histories, max(LEADS), static={"mean": mean}),
    }
    print(describe("jax"))
    print(table_head("Model", *(f"Step {lead}" for lead in LEADS)))
    for name, states in rollouts.items():
        errors = " | ".join(f"{error_at(lead, states, scored):.3f}" for lead in LEADS)
        print(f"| {name} | {errors} |", flush=True)

    # A rollout that blows up raises an error.
    long = model.rollout(histories[::40], 1000, static={"mean": mean})
    print(f"Largest component in 1000 steps from {len(long)} starts: {abs(long).max():.1f}")
    late, measured = long[:, 500:].std(axis=1).mean(), scored.std(axis=0).mean()
    print(f"Fluctuations after step 500: {late:.3f}, and {measured:.3f} in the measured frames")


if __name__ == "__main__":
    main()
