"""The decoders' largest errors with an exact flow, in float64, against independent solutions.

    python benchmarks/hj_accuracy.py [orders] [defaults] [caustics] [noise]

Errors are taken at 512 random points. Past a caustic, points on the kinks are among them.
"""

import sys
from functools import cache
from typing import Any

import numpy as np

from hj_cases import Waves, by_hopf_lax, by_shooting, grid, spec, untrained
from machine import describe


@cache
def truth(hamiltonian: str, dimension: int) -> tuple[np.ndarray, np.ndarray]:
    points = np.random.default_rng(0).uniform(0, 2 * np.pi, (dimension, 512))
    return points, by_shooting(hamiltonian, Waves.standard(dimension), 0.5, points)


def error(hamiltonian: str, dimension: int, noise: float = 0, **settings: Any) -> float:
    points, expected = truth(hamiltonian, dimension)
    values = Waves.standard(dimension)(grid(128, dimension))
    values += noise * np.random.default_rng(0).standard_normal(values.shape)
    model = untrained(spec(hamiltonian, dimension, **settings))
    return float(np.abs(model.predict(values, points=points.T) - expected).max())


def orders() -> None:
    """From 32 to 256 particles on each axis: a longer range than pruning's scatter can tilt."""
    flow = {"kind": "exact-flow", "solver": {"kind": "rk4", "steps": 100}}
    for kind in ("mls", "pruned-mls"):
        for dimension in (1, 2):
            for degree in range(1, 5):
                decoder = {"kind": kind, "degree": degree, "max_error": 1}
                coarse, fine = (
                    error("pendulum", dimension, points=n, approximator=flow, decoder=decoder)
                    for n in (32, 256)
                )
                order = np.log2(coarse / fine) / 3
                print(f"{kind}, {dimension}D, degree {degree}: {fine:.1e}, order {order:.2f}")


def defaults() -> None:
    for decoder in ("mls", {"kind": "mls", "hermite": True}, "pruned-mls", "viscosity"):
        errors = (
            f"{name} {dimension}D {error(name, dimension, decoder=decoder):.1e}"
            for name, dimension in (("pendulum", 1), ("pendulum", 2), ("advection", 2))
        )
        print(f"{decoder}, 128 particles an axis: {', '.join(errors)}")


def caustics() -> None:
    for initial, time in ((Waves.cosine(), 2.0), (Waves.standard(2), 2.5)):
        dimension = initial.wavevectors.shape[1]
        model = untrained(spec("free", dimension, time=time, decoder="viscosity"))
        x = grid(128, dimension)
        # The nodes where the solution bends most sharply downwards lie on or beside a kink.
        u = model.predict(initial(x))
        bends = np.ravel(np.roll(u, 1, 0) - 2 * u + np.roll(u, -1, 0))
        kinks = x.reshape(dimension, -1)[:, np.argsort(bends)[:128]]
        points = np.hstack([kinks, truth("free", dimension)[0][:, :384]])
        found = model.predict(initial(x), points=points.T)
        worst = np.abs(found - by_hopf_lax(initial, time, points)).max()
        print(f"free particle, {dimension}D, time {time}: {worst:.1e}")


def noise() -> None:
    for level in (1e-4, 1e-3, 1e-2):
        print(f"pendulum, 1D, noise {level:.0e}: {error('pendulum', 1, level):.1e}")


if __name__ == "__main__":
    print(describe("banach", "jax"))
    sections = {section.__name__: section for section in (orders, defaults, caustics, noise)}
    for name in sys.argv[1:] or sections:
        sections[name]()
