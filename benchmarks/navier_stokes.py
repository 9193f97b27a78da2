"""The Navier–Stokes benchmark of Li et al. (2021): ten frames go in, and ten are rolled out.

    python benchmarks/navier_stokes.py 60

A test run's error is one relative L² norm over all ten frames. Further arguments override the
bundled spec, as in `data.samples=300`.
"""

import argparse
from pathlib import Path

import numpy as np

import banach
from banach.operator import rollout
from machine import describe

STEPS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float, help="the time budget of training")
    parser.add_argument("overrides", nargs="*", help="changes to the spec")
    parser.add_argument("--out", type=Path, help="a folder to save the model in")
    arguments = parser.parse_args()
    overrides = [f"training.minutes={arguments.minutes}", "training.calibration=0"]
    spec = banach.load_spec("navier-stokes", [*overrides, *arguments.overrides])
    model = banach.train(spec, arguments.out)

    runs = spec.data.test_pairs(spec.problem, None).trajectories
    truth = runs.states.read(runs.history + np.arange(STEPS))
    predicted = np.stack([state.values for state in rollout(model.operator, runs, STEPS)], axis=1)
    kept = runs.states.read([runs.history - 1])

    def errors(guess: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
        return np.sqrt(np.sum((guess - truth) ** 2, axes) / np.sum(truth**2, axes)).mean(axis=0)

    print(describe("jax", "exponax"))
    print(f"Error on {len(runs)} test runs: {errors(predicted, (1, 2, 3, 4)):.4f}")
    print(f"By step: {errors(predicted, (2, 3, 4)).round(3)}")
    print(f"Keeping the last given frame: {errors(kept, (1, 2, 3, 4)):.4f}")


if __name__ == "__main__":
    main()
