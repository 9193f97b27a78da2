"""The law for the order of derivatives: each built-in kind obeys it, and broken ones do not."""

import numpy as np
import pytest

import banach
from banach.geometry import difference_matrix, spectral_matrix
from banach.residuals import GridDiscretisation
from banach.testing import CheckOptions
from banach.tools.check.compatible import UNREAD_FILES
from banach_plugins.derivatives.automatic import modules as automatic
from banach_plugins.derivatives.differences.settings import OnGrids
from banach_plugins.derivatives.fluxes import modules as fluxes
from banach_plugins.laws.derivatives.modules import check_order

LAW = "derivative-order"
SPEC = {
    "input": {"domain": {"x": [0, 2], "y": [1, 4]}, "periodic": ["y"], "channels": ["a"]},
    "output": {"channels": ["u"]},
    "encoder": {"kind": "sensors", "points": 3},
    "approximator": {"kind": "mlp", "width": 3, "layers": 1},
    "decoder": {"kind": "trunk", "terms": 2, "width": 3, "layers": 1},
    "physics": {
        "equations": ["div(a*grad(u)) + u_xy + (u**2)_x = a_y"],
        "conditions": {"boundary": "u = 0"},
    },
    "data": UNREAD_FILES,
}


def evenly(grid):
    return banach.Grid.of(grid.domain, grid.shape)


def low_order_ends(grid, index, order):
    matrix = difference_matrix(grid, index, order, 4)
    matrix[[0, -1]] = difference_matrix(grid, index, order, 1)[[0, -1]]
    return matrix


FAULTS = {
    "first order at the ends": (LAW, low_order_ends),
    "a grid taken as even": (LAW, lambda g, i, order: difference_matrix(evenly(g), i, order, 4)),
    "Fourier derivatives between walls": (LAW, spectral_matrix),
}


def check(derivatives, *, stretched=True):
    check_order(derivatives, banach.load_spec(SPEC).problem, {"seed": 0, "stretched": stretched})


def built_in(kind, **settings):
    return banach.installed().find("derivatives", kind)(**settings)


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize(
    ("kind", "order", "stretched"),
    [
        ("differences", 2, True),
        ("differences", 4, True),
        ("differences", 6, False),
        ("spectral", 4, False),
        ("fluxes", 4, False),
        ("fluxes", 4, True),
        pytest.param("automatic", 4, True, marks=pytest.mark.slow),
    ],
)
def test_each_kind_has_its_order(kind, order, stretched):
    check(built_in(kind, order=order), stretched=stretched)


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("fault", FAULTS)
def test_the_law_catches_a_broken_matrix(fault):
    class Matrices(GridDiscretisation):
        def matrix(self, grid, index, order):
            return FAULTS[fault][1](grid, index, order)

    class Broken(OnGrids):
        kind = "broken"

        def build(self, problem):
            return Matrices(problem.physics)

    with pytest.raises(AssertionError, match="converges at the order"):
        check(Broken())


@pytest.mark.usefixtures("float64")
def test_the_law_catches_a_flux_that_takes_one_sides_coefficient(monkeypatch):
    def from_one_side(coefficient, mean, index, in_series):
        first = np.eye(mean.shape[1])[: len(mean)]
        return fluxes.times_along(first, coefficient, index)

    monkeypatch.setattr(fluxes, "_averaged", from_one_side)
    with pytest.raises(AssertionError, match="converges at the order"):
        check(built_in("fluxes"))


@pytest.mark.slow
@pytest.mark.usefixtures("float64")
def test_the_law_catches_automatic_derivatives_in_the_wrong_unit(monkeypatch):
    slope = automatic._slope
    monkeypatch.setattr(automatic, "_slope", lambda f, along, at: slope(f, 2 * along, at))
    with pytest.raises(AssertionError, match="converges at the order"):
        check(built_in("automatic"))


@pytest.mark.slow
def test_check_passes_a_spec_with_equations():
    def choose(tests):
        return [test for test in tests if test.subject.is_operator]

    options = CheckOptions(examples=1, choose=choose)
    verdicts = banach.check(banach.load_spec(SPEC), options)
    assert {LAW, "training-step"} <= {verdict.law for verdict in verdicts}
    assert [str(verdict) for verdict in verdicts if verdict.status != "passed"] == []
