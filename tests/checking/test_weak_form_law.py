"""The law `weak-order` holds for the weak form, and catches one that is of lower order."""

from dataclasses import replace

import pytest

from banach.components import Problem
from banach.physics.section import PhysicsSection
from banach.spec.space import Space
from banach_plugins.derivatives.weak.modules import WeakForm
from banach_plugins.derivatives.weak.settings import OnMeshes, Weak
from banach_plugins.laws.weak_form.modules import check_order

pytestmark = pytest.mark.usefixtures("float64")


class Swollen(WeakForm):
    """Takes each cell's size a little too large, by a share of the order of its width."""

    def arrays(self, inputs):
        own = super().arrays(inputs)
        return own._replace(
            cells=own.cells._replace(sizes=own.cells.sizes * (1 + 3 * own.cells.sizes**0.5))
        )


class FirstOrder(OnMeshes):
    kind = "first-order"
    order = 2

    def build(self, problem):
        return Swollen(problem.physics)


FAULTS = {"cells that are too large": ("weak-order", FirstOrder())}
ELASTICITY = {
    "definitions": {"strain": "(grad(w) + transpose(grad(w)))/2"},
    "equations": "div(2*k*strain + 3*div(w)*identity) = [0, -1]",
}


def problem_of(section, axes, **output):
    domain = dict(zip(axes, ([0, 0.02], [-0.01, 0.02], [0, 0.01]), strict=False))
    given = Space(domain=domain, channels=["k"]).type
    unknown = Space(**{"domain": domain, "channels": ["u"]} | output).type
    spaces = (replace(space, layout="points") for space in (given, unknown))
    return Problem(*spaces, source=None).with_physics(PhysicsSection(**section))


@pytest.mark.slow
@pytest.mark.parametrize(
    "problem",
    [
        problem_of({"equations": "k*(1 + u^2)*laplacian(u) + 50*u_x = 1e4*u^3"}, "xy"),
        problem_of({"equations": "div(k*grad(u)) = 1"}, "xyz"),
        problem_of(ELASTICITY, "xy", channels=["u", "v"], vectors={"w": ["u", "v"]}),
    ],
    ids=["nonlinear", "tetrahedra", "elasticity"],
)
def test_the_weak_form_has_order_two(problem):
    check_order(Weak(), problem, seed=0)


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_a_lower_order_is_caught(fault):
    with pytest.raises(AssertionError, match=r"at the order [01]\.\d, not 2"):
        check_order(FAULTS[fault][1], problem_of({"equations": "div(k*grad(u)) = 1"}, "xy"), 0)
