from dataclasses import replace

import jax.numpy as jnp
import pytest

import banach
from banach.spaces import Domain
from banach.testing import verdicts_on
from banach_plugins.hamilton_jacobi import CharacteristicSolver
from banach_plugins.hamilton_jacobi.dynamics import velocity
from banach_plugins.hamilton_jacobi.flows.settings import ExactFlow
from banach_plugins.hamilton_jacobi.solvers.settings import Symplectic
from banach_plugins.stages.mls.modules import FieldFit
from banach_plugins.stages.mls.settings import Mls

PENDULUM = {"kind": "hamilton-jacobi", "hamiltonian": "pendulum"}


class OneEulerStep(CharacteristicSolver):
    kind = "euler"
    symplectic = True

    def advance(self, equation, state):
        return state + equation.time * velocity(equation, state)


class Seamless(banach.DecoderModule):
    """Fits to the nodes inside the box, and holds the last one's value up to the seam."""

    fit_inside: FieldFit

    def __call__(self, latent, query):
        ((axis, points),) = latent.grid.axes
        grid = banach.Grid(Domain((replace(axis, periodic=False),)), (points,))
        held = jnp.minimum(query.coordinates, grid.coordinates.max())
        return self.fit_inside(replace(latent, mesh=grid), replace(query, coordinates=held))


def mls(built, claimed):
    class Broken(banach.Decoder):
        kind = "broken"

        def input_type(self, problem, encoded):
            return problem.output

        def claims(self, site):
            return Mls(degree=claimed).claims(site)

        def build(self, site, key):
            return built

    return Broken()


def status(stage, law, **options):
    (verdict,) = verdicts_on(stage, law=law, **options)
    return verdict.status, verdict.reason


@pytest.mark.parametrize("law", ["energy-conservation", "symplecticity", "semigroup"])
def test_a_solver_law_passes_gauss_and_catches_euler(law):
    assert status(ExactFlow(solver=Symplectic()), law, data=PENDULUM) == ("passed", "")
    outcome, reason = status(ExactFlow(solver=OneEulerStep()), law, data=PENDULUM)
    assert (outcome, "Error" in reason) == ("failed", False)


def test_a_fit_of_less_than_its_claimed_degree_is_caught():
    linear = FieldFit(banach.Normaliser.identity(1), 1)
    assert status(mls(linear, claimed=1), "polynomial-reproduction")[0] == "passed"
    assert "not reproduced" in status(mls(linear, claimed=2), "polynomial-reproduction")[1]


def test_a_fit_that_ignores_the_seam_is_caught():
    quadratic = FieldFit(banach.Normaliser.identity(1), 2)
    assert status(mls(quadratic, claimed=2), "approximation-order")[0] == "passed"
    assert (
        "falls with order" in status(mls(Seamless(quadratic), claimed=2), "approximation-order")[1]
    )
