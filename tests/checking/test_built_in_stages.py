"""Built-in stages on the laws that they are most likely to break."""

import pytest

from banach.testing import SPACES, assert_laws
from banach_plugins.hamilton_jacobi.decoders.settings import PrunedMls
from banach_plugins.stages.bases.settings import LegendreEncoder
from banach_plugins.stages.born.settings import Born
from banach_plugins.stages.coordinate.settings import Nomad
from banach_plugins.stages.fno.settings import Fno
from banach_plugins.stages.mls.settings import Mls
from banach_plugins.stages.pointwise.settings import Lift
from banach_plugins.stages.slices.settings import SliceAttention
from banach_plugins.stages.transformer.settings import Transformer

PENDULUM = {"kind": "hamilton-jacobi", "hamiltonian": "pendulum"}
CLOUD = {
    "kind": "files",
    "input": {"file": "a.npy", "points": {"file": "x.npy"}},
    "output": {"file": "u.npy"},
}

CASES = {
    "legendre on a left grid": ([LegendreEncoder(terms=3)], {"law": "refinement"}),
    "the pruned fit's radius": ([PrunedMls(degree=1)], {"law": "gradients", "data": PENDULUM}),
    "a narrow relu network": ([Nomad(width=1, activation="relu")], {"law": "gradients"}),
    "the fno on odd and unequal grids": (
        [Lift(width=3), Fno(modes=2, layers=2)],
        {"law": "shift-equivariance", "space": SPACES[2]},
    ),
    "the born series on odd and unequal grids": (
        [Lift(width=3), Born(modes=3, layers=1, potentials=1)],
        {"law": "shift-equivariance", "space": SPACES[2]},
    ),
    "slices of a cloud": (
        [Lift(width=4), SliceAttention(layers=1, slices=3)],
        {"law": "point-order", "space": SPACES[1], "data": CLOUD},
    ),
    "mls from a shared cloud": (
        [Lift(width=3), Transformer(layers=1), Mls()],
        {"law": "training-step", "space": SPACES[1], "data": CLOUD},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_it_obeys_the_law(case):
    stages, options = CASES[case]
    assert_laws(*stages, **options)
