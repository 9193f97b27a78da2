"""The characteristic solvers, and the probes of a Hamiltonian."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from banach import RefusalError, installed, raising_refusals
from banach.spaces import Axis, Domain
from banach_plugins.hamilton_jacobi import CharacteristicSolver, Equation, Hamiltonian
from banach_plugins.hamilton_jacobi.analysis.convexity import is_convex
from banach_plugins.hamilton_jacobi.solvers.settings import Adaptive, Rk4, Symplectic
from banach_plugins.hamilton_jacobi.source.probes import growth_constant
from hj_cases import grid, spec, untrained

pytestmark = pytest.mark.usefixtures("float64")

CIRCLE = Domain((Axis("x", 0, 2 * np.pi, periodic=True, placement="left"),))
PENDULUM = Equation(CIRCLE, "p_x**2 / 2 - cos(x)", 0.5)
START, END = np.array([1, 0.5, 0]), np.array([1.14071364891, 0.05733491959, 0.25545446252])


@pytest.mark.parametrize("solver", [Adaptive(), Rk4(), Symplectic()], ids=lambda s: s.kind)
def test_the_reference_characteristic(solver):
    np.testing.assert_allclose(solver.advance(PENDULUM, jnp.asarray(START)), END, rtol=0, atol=1e-9)


@pytest.mark.parametrize("kind", [Rk4, Symplectic])
@pytest.mark.slow
def test_fixed_steps_have_their_declared_order_and_symplecticity(kind):
    coarse, fine = (
        np.abs(kind(steps=steps, max_drift=1).advance(PENDULUM, jnp.asarray(START)) - END).max()
        for steps in (4, 8)
    )
    assert np.log2(coarse / fine) == pytest.approx(kind.order, abs=0.2)
    inseparable = Equation(CIRCLE, "(2 + sin(x)) * p_x**2 / 4", 0.5)
    advance = jax.jacfwd(lambda state: kind(steps=1, max_drift=1).advance(inseparable, state))
    area = np.linalg.det(advance(jnp.asarray(START))[:2, :2])
    assert (abs(area - 1) < 1e-13) == kind.symplectic


def test_characteristics_that_blow_up_are_refused():
    equation = Equation(CIRCLE, "p_x**3 * sin(x)", 5.0)
    with pytest.raises(RefusalError, match="could not be followed"), raising_refusals():
        Adaptive(max_steps=200).advance(equation, jnp.array([np.pi, 1.0, 0.0]))


@pytest.mark.parametrize(
    ("hamiltonian", "convex", "growth"),
    [
        ("p_x**2 / 2 - cos(x)", True, 0.5),  # the largest of −p sin x / (1 + p²)
        ("(1 + sin(x) / 2) * p_x", True, 0.5),
        ("-cos(p_x)", False, 0),
        ("-abs(p_x)", False, 0),
        ("(2 + sin(x)) * p_x**2", True, None),
    ],
)
def test_convexity_and_growth(hamiltonian, convex, growth):
    equation = Equation(CIRCLE, hamiltonian, 1.0)
    assert eqx.filter_jit(is_convex)(equation, jnp.array([2.0])) == convex
    assert growth_constant(equation) == pytest.approx(growth, abs=0.01)


def test_a_plugin_can_add_a_hamiltonian_and_a_solver():
    class Drift(Hamiltonian):
        kind = "drift"

        def energy(self, q, p, library):
            return 2 * p[0]

    class Straight(CharacteristicSolver):
        kind = "straight"
        order = 1

        def advance(self, equation, state):
            speed = jax.grad(lambda p: equation.energy(state[:1], p, jnp).sum())(state[1:2])
            return state.at[:1].add(equation.time * speed)

    registry = installed().including(Drift, Straight, distribution="example", version="1")
    document = spec("drift", approximator={"kind": "exact-flow", "solver": "straight"})
    (x,) = grid(16, 1)
    found = untrained(document, registry=registry).predict(np.sin(x))
    np.testing.assert_allclose(found, np.sin(x - 1), rtol=0, atol=1e-8)
