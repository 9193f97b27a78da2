"""Tests a characteristic solver on a few random particles."""

from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from banach import raising_refusals
from banach.components import Case
from banach.geometry import Floats
from banach.testing import Subject, assert_close
from banach_plugins.hamilton_jacobi.dynamics import energy
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.source.settings import equation_of
from banach_plugins.hamilton_jacobi.truth.system import System
from banach_plugins.particles.spaces import phase_names
from banach_plugins.particles.states import State, positions_in, unpack

_PARTICLES = 16


def characteristic_equations(subject: Subject, case: Case) -> None:
    """The changes in q, p and z agree with those from SciPy's integrator."""
    equation, start = _setting(subject, case)
    found = np.asarray(_advance(subject, equation, start) - start)
    expected = _true_change(equation, np.asarray(start))
    for name, ours, truth, first in zip(
        (*phase_names(equation.domain), "u"), found, expected, np.asarray(start), strict=True
    ):
        gap, size = np.abs(ours - truth).max(), np.abs(truth).max()
        if not gap <= 1e-4 * size + 1e-9 * np.abs(first).max():
            raise AssertionError(
                f"{name} does not follow its equation for a time of {equation.time:g}: "
                f"off by {gap:.2g}, where it should change by up to {size:.2g}"
            )


def energy_conservation(subject: Subject, case: Case) -> None:
    """H(q, p) is the same at the end as at the start."""
    equation, start = _setting(subject, case)
    before, after = (
        energy(equation, *unpack(state)[:2])
        for state in (start, _advance(subject, equation, start))
    )
    assert_close(after, before, "the energy changes", 1e-5)


def semigroup(subject: Subject, case: Case) -> None:
    """Ψₛ₊ₜ = Ψₛ ∘ Ψₜ."""
    equation, start = _setting(subject, case)
    state = start
    for share in (0.3, 0.7):
        state = _advance(subject, replace(equation, time=share * equation.time), state)
    whole = _advance(subject, equation, start)
    assert_close(state - start, whole - start, "two parts differ from the whole", 1e-5)


def symplecticity(subject: Subject, case: Case) -> None:
    """JᵀΩJ = Ω, for the Jacobian J of the map of (q, p)."""
    equation, start = _setting(subject, case)
    with raising_refusals():
        whole = np.asarray(_jacobians(subject.component.solver, equation, start))
    jacobians = np.moveaxis(whole, -1, 0)[:, :-1, :-1]
    form = np.kron([[0, 1], [-1, 0]], np.eye(equation.domain.dimension))
    defect = np.abs(jacobians.mT @ form @ jacobians - form).max() / np.abs(jacobians).max() ** 2
    assert defect < 1e-12, f"the symplectic form changes by {defect:.2g}"


def _setting(subject: Subject, case: Case) -> tuple[Equation, State]:
    """The equation, and random particles to move by it."""
    equation = equation_of(subject.site.problem)
    rng = np.random.default_rng(case["seed"])
    shape = (equation.domain.dimension, _PARTICLES)
    q = positions_in(equation.domain, rng.random(shape))
    p = case["waves"] / 2 * rng.uniform(-1, 1, shape)
    return equation, jnp.asarray(np.vstack([q, p, rng.uniform(-1, 1, _PARTICLES)]))


def _true_change(equation: Equation, start: Floats) -> Floats:
    """The change in a state, from the reference solution's integrator."""
    lower = np.array([[axis.lower] for axis in equation.domain.axes])
    lengths = np.array([[axis.length] for axis in equation.domain.axes])
    # The reference works in the unit box.
    units = np.vstack([lengths, 1 / lengths, [1]])
    scaled = (start - np.vstack([lower, np.zeros_like(lower), [0]])) / units
    system = System(equation.energy, equation.domain, equation.time)
    end, _ = system.advance(scaled, 1, tolerance=1e-12)
    return np.asarray(units * (end - scaled))


def _advance(subject: Subject, equation: Equation, state: State) -> Any:
    with raising_refusals():
        return jax.block_until_ready(subject.component.solver.advance(equation, state))


@eqx.filter_jit
def _jacobians(solver: Any, equation: Equation, start: State) -> Any:
    # Particles are independent, so the sum over them has each one's Jacobian as its own.
    return jax.jacrev(lambda state: solver.advance(equation, state).sum(axis=1))(start)
