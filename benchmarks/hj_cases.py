"""Hamilton–Jacobi test problems on [0, 2π)ᵈ, with true solutions that use none of Banach's code.

Positions have shape (dimension, ...). The tests import this module too.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import minimize

import banach
from banach.data import Functions, Pairs
from banach.geometry import Sampling
from banach.model.building import build
from banach.model.calibration import describe
from banach.model.datasets import split
from banach.runtime.devices import running_on

Array = np.ndarray


@dataclass(frozen=True)
class Waves:
    """The function Σ aⱼ cos(kⱼ·x + φⱼ)."""

    amplitudes: Array
    wavevectors: Array
    phases: Array

    @classmethod
    def standard(cls, dimension: int) -> "Waves":
        """0.5 sin x₁ + 0.2 cos(x₁ + … + x_d)."""
        wavevectors = np.stack([np.eye(dimension)[0], np.ones(dimension)])
        return cls(np.array([0.5, 0.2]), wavevectors, np.array([-np.pi / 2, 0]))

    @classmethod
    def cosine(cls) -> "Waves":
        return cls(np.ones(1), np.ones((1, 1)), np.zeros(1))

    @classmethod
    def random(cls, dimension: int, rng: np.random.Generator) -> "Waves":
        """Wavenumbers up to 3, scaled until the largest slope or curvature is 1."""
        k = np.array([k for k in itertools.product(range(-3, 4), repeat=dimension) if any(k)])
        amplitudes = rng.standard_normal(len(k)) / np.sum(k**2, axis=1) ** 1.5
        waves, x = cls(amplitudes, k, rng.uniform(0, 2 * np.pi, len(k))), grid(64, dimension)
        hessians = np.einsum("...j,ja,jb->...ab", amplitudes * np.cos(waves._angles(x)), k, k)
        steepest = max(np.abs(waves.gradient(x)).max(), np.abs(np.linalg.eigvalsh(hessians)).max())
        return cls(amplitudes / steepest, k, waves.phases)

    def __call__(self, x: Array) -> Array:
        return np.cos(self._angles(x)) @ self.amplitudes

    def gradient(self, x: Array) -> Array:
        return np.moveaxis(-np.sin(self._angles(x)) * self.amplitudes @ self.wavevectors, -1, 0)

    def _angles(self, x: Array) -> Array:
        return np.moveaxis(x, 0, -1) @ self.wavevectors.T + self.phases


def grid(points: int, dimension: int) -> Array:
    return 2 * np.pi / points * np.indices((points,) * dimension)


def _advection(q: Array, p: Array) -> tuple[Array, Array, Array]:
    return 1 + np.sin(np.roll(q, -1, 0)) / 2, -np.roll(p, 1, 0) * np.cos(q) / 2, 0 * q[0]


#: The rates q′, p′ and z′, differentiated by hand.
RATES: dict[str, Callable[[Array, Array], tuple[Array, Array, Array]]] = {
    "free": lambda q, p: (p, 0 * p, np.sum(p**2, axis=0) / 2),
    "pendulum": lambda q, p: (p, -np.sin(q), np.sum(p**2 / 2 + np.cos(q), axis=0)),
    "advection": _advection,
}


def flow(hamiltonian: str, state: Array, time: float) -> Array:
    """Moves states (q, p, z) of shape (2 × dimension + 1, count)."""

    def rates(_: float, flat: Array) -> Array:
        q, p = np.split(flat.reshape(state.shape)[:-1], 2)
        return np.vstack(RATES[hamiltonian](q, p)).ravel()

    solution = solve_ivp(rates, (0, time), state.ravel(), "DOP853", rtol=1e-13, atol=1e-13)
    return solution.y[:, -1].reshape(state.shape)


def by_shooting(hamiltonian: str, initial: Waves, time: float, x: Array) -> Array:
    """The solution before any caustic, by Newton's method on each characteristic's start."""
    targets = x.reshape(len(x), -1)

    def shoot(labels: Array) -> Array:
        end = flow(
            hamiltonian, np.vstack([labels, initial.gradient(labels), initial(labels)]), time
        )
        return np.vstack([end[: len(x)] - targets, end[-1]])

    labels = targets.copy()
    for _ in range(40):
        result = shoot(labels)
        if np.abs(result[:-1]).max() < 1e-12:
            return result[-1].reshape(x.shape[1:])
        nudged = [shoot(labels + 1e-7 * unit[:, None]) - result for unit in np.eye(len(x))]
        jacobians = np.transpose(nudged, (2, 1, 0))[:, :-1] / 1e-7
        labels -= np.clip(np.linalg.solve(jacobians, result[:-1].T[..., None])[..., 0].T, -0.3, 0.3)
    raise RuntimeError("shooting did not converge")


def by_hopf_lax(initial: Waves, time: float, x: Array) -> Array:
    """min over y of u₀(y) + |x − y|² / 2t: the viscosity solution for H = |p|²/2.

    Every local minimum on a lattice is refined, so that near-ties at a kink are settled exactly.
    """
    dimension = len(x)
    reach = 1.2 * time * np.abs(initial.gradient(grid(32, dimension))).max() + 0.3
    line = np.linspace(-reach, reach, 401 if dimension == 1 else 41)
    offsets = np.stack(np.meshgrid(*[line] * dimension, indexing="ij"))

    def least(target: Array) -> float:
        def cost(offset: Array) -> Array:
            return initial((offset.T + target).T) + np.sum(offset**2, axis=0) / (2 * time)

        def slope(offset: Array) -> Array:
            return initial.gradient(offset + target) + offset / time

        costs = cost(offsets)
        lowest = [costs <= np.roll(costs, s, axis) for axis in range(dimension) for s in (-1, 1)]
        starts = offsets[:, np.all(lowest, axis=0)].T
        return min(minimize(cost, start, jac=slope, tol=1e-9).fun for start in starts)

    return np.reshape([least(target) for target in x.reshape(dimension, -1).T], x.shape[1:])


def spec(
    hamiltonian: Any, dimension: int = 1, *, points: int = 128, time: float = 0.5, **sections: Any
) -> dict[str, Any]:
    """An HJ-Net with an exact flow, in float64. Keywords replace whole sections."""
    return {
        "input": {"domain": {name: [0, "2*pi"] for name in "xyz"[:dimension]}, "periodic": True},
        "encoder": {"kind": "characteristics", "points": points},
        "approximator": "exact-flow",
        "decoder": "mls",
        "hardware": {"precision": "float64"},
        "data": {"kind": "hamilton-jacobi", "hamiltonian": hamiltonian, "time": time},
    } | sections


def untrained(document: dict[str, Any], **options: Any) -> banach.Model:
    """A spec's model, without generating its data. With an exact flow, it is complete."""
    checked = banach.load_spec(document, **options)
    mesh = banach.Grid.of(checked.problem.input.domain, 32)
    # A model records what its data looked like, so these stand in for them.
    waves = np.cos(2 * np.pi * mesh.fractions.sum(axis=0))
    functions = Functions(np.multiply.outer(np.arange(1.0, 5), waves[None]), mesh)
    checked = checked.with_training(validation=0, calibration=0)
    with running_on(checked.hardware):
        operator = build(checked, Sampling(len(functions), mesh, mesh))
        splits = split(checked, Pairs(functions, functions))
        metadata = describe(operator, checked, splits, history=(), seconds=0, finished=False)
    return banach.Model(operator, metadata)
