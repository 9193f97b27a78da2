from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from banach import raising_refusals
from banach.components import Case
from banach.testing import Subject, assert_close
from banach_plugins.hamilton_jacobi.dynamics import energy
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.source.settings import equation_of
from banach_plugins.particles.states import State, positions_in, unpack

_PARTICLES = 16


def energy_conservation(subject: Subject, case: Case) -> None:
    equation, start = _setting(subject, case)
    before, after = (
        energy(equation, *unpack(state)[:2])
        for state in (start, _advance(subject, equation, start))
    )
    assert_close(after, before, "the energy changes", 1e-5)


def semigroup(subject: Subject, case: Case) -> None:
    equation, start = _setting(subject, case)
    state = start
    for share in (0.3, 0.7):
        state = _advance(subject, replace(equation, time=share * equation.time), state)
    whole = _advance(subject, equation, start)
    assert_close(state - start, whole - start, "two parts differ from the whole", 1e-5)


def symplecticity(subject: Subject, case: Case) -> None:
    equation, start = _setting(subject, case)
    with raising_refusals():
        jacobians = np.moveaxis(
            np.asarray(_jacobians(subject.component.solver, equation, start)), -1, 0
        )
    jacobians = jacobians[:, :-1, :-1]
    form = np.kron([[0, 1], [-1, 0]], np.eye(equation.domain.dimension))
    defect = np.abs(jacobians.mT @ form @ jacobians - form).max() / np.abs(jacobians).max() ** 2
    assert defect < 1e-12, f"the symplectic form changes by {defect:.2g}"


def _setting(subject: Subject, case: Case) -> tuple[Equation, State]:
    equation, rng = equation_of(subject.site.problem), np.random.default_rng(case["seed"])
    shape = equation.domain.dimension, _PARTICLES
    q, p = (
        positions_in(equation.domain, rng.random(shape)),
        case["waves"] / 2 * rng.uniform(-1, 1, shape),
    )
    return equation, jnp.asarray(np.vstack([q, p, np.zeros(_PARTICLES)]))


def _advance(subject: Subject, equation: Equation, state: State) -> Any:
    with raising_refusals():
        return jax.block_until_ready(subject.component.solver.advance(equation, state))


@eqx.filter_jit
def _jacobians(solver: Any, equation: Equation, start: State) -> Any:
    # Particles are independent, so the sum over them has each one's Jacobian as its own.
    return jax.jacrev(lambda state: solver.advance(equation, state).sum(axis=1))(start)
