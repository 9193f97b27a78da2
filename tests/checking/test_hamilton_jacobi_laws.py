from dataclasses import replace

import jax.numpy as jnp
import pytest

import banach
from banach.spaces import Domain
from banach.testing import verdicts_on
from banach_plugins.hamilton_jacobi import CharacteristicSolver
from banach_plugins.hamilton_jacobi.dynamics import energy, velocity
from banach_plugins.hamilton_jacobi.flows.settings import ExactFlow
from banach_plugins.hamilton_jacobi.solvers.settings import Rk4, Symplectic
from banach_plugins.stages.mls.modules import FieldFit
from banach_plugins.stages.mls.settings import Mls

PENDULUM = {"kind": "hamilton-jacobi", "hamiltonian": "pendulum"}


class OneEulerStep(CharacteristicSolver):
    kind = "euler"
    symplectic = True

    def advance(self, equation, state):
        return state + equation.time * velocity(equation, state)


class Backwards(CharacteristicSolver):
    kind = "backwards"

    def advance(self, equation, state):
        return Rk4().advance(replace(equation, time=-equation.time), state)


class StopsEarly(CharacteristicSolver):
    kind = "stops-early"

    def advance(self, equation, state):
        return Rk4().advance(replace(equation, time=0.99 * equation.time), state)


class AddsEnergy(CharacteristicSolver):
    """Has z′ = p·∇ₚH + H."""

    kind = "adds-energy"

    def advance(self, equation, state):
        surplus = 2 * equation.time * energy(equation, state[:1], state[1:2])
        return Rk4().advance(equation, state).at[-1].add(surplus)


class Seamless(banach.DecoderModule):
    """Fits to the nodes inside the box, and holds the last one's value up to the seam."""

    fit_inside: FieldFit

    def __call__(self, latent, query):
        ((axis, points),) = latent.grid.axes
        grid = banach.Grid(Domain((replace(axis, periodic=False),)), (points,))
        held = jnp.minimum(query.coordinates, grid.coordinates.max())
        return self.fit_inside(replace(latent, mesh=grid), replace(query, coordinates=held))


def mls(degree, claimed, wrap=None):
    class Broken(banach.Decoder):
        kind = "broken"

        def input_type(self, problem, encoded):
            return problem.output

        def claims(self, site):
            return Mls(degree=claimed).claims(site)

        def build(self, site, key):
            fit = FieldFit(banach.Normaliser.identity(1), degree)
            return wrap(fit) if wrap else fit

    return Broken()


def solved_by(solver):
    return ExactFlow(solver=solver)


ON_PENDULUM = {"data": PENDULUM}
#: For each fault: the law that must catch it, a stage that has it, and options of `verdicts_on`.
FAULTS = {
    "runs backwards": ("characteristic-equations", solved_by(Backwards()), ON_PENDULUM),
    "stops early": ("characteristic-equations", solved_by(StopsEarly()), ON_PENDULUM),
    "adds H to u": ("characteristic-equations", solved_by(AddsEnergy()), ON_PENDULUM),
    "gains energy": ("energy-conservation", solved_by(OneEulerStep()), ON_PENDULUM),
    "changes areas": ("symplecticity", solved_by(OneEulerStep()), ON_PENDULUM),
    "depends on its steps": ("semigroup", solved_by(OneEulerStep()), ON_PENDULUM),
    "has too low a degree": ("polynomial-reproduction", mls(1, claimed=2), {}),
    "ignores the seam": ("approximation-order", mls(2, claimed=2, wrap=Seamless), {}),
}
REASONS = {
    "runs backwards": "x does not follow",
    "stops early": "x does not follow",
    "adds H to u": "u does not follow",
    "gains energy": "energy changes",
    "changes areas": "symplectic form changes",
    "depends on its steps": "two parts differ",
    "has too low a degree": "not reproduced",
    "ignores the seam": "falls with order",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_law_catches_its_fault(fault):
    law, stage, options = FAULTS[fault]
    (verdict,) = verdicts_on(stage, law=law, **options)
    assert verdict.status == "failed"
    assert REASONS[fault] in verdict.reason


@pytest.mark.parametrize(
    ("law", "stage", "options"),
    [
        ("characteristic-equations", solved_by(Symplectic()), ON_PENDULUM),
        ("energy-conservation", solved_by(Symplectic()), ON_PENDULUM),
        ("symplecticity", solved_by(Symplectic()), ON_PENDULUM),
        ("semigroup", solved_by(Symplectic()), ON_PENDULUM),
        ("polynomial-reproduction", mls(1, claimed=1), {}),
        ("approximation-order", mls(2, claimed=2), {}),
    ],
)
def test_a_law_passes_a_sound_stage(law, stage, options):
    (verdict,) = verdicts_on(stage, law=law, **options)
    assert (verdict.status, verdict.reason) == ("passed", "")
