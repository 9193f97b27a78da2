"""The source's reference solutions, against shooting by hand and the Hopf–Lax formula."""

import numpy as np
import pytest

from banach import BanachError, Grid
from banach.data import Functions
from banach.spaces import Axis, Domain
from banach_plugins.hamilton_jacobi import Equation
from banach_plugins.hamilton_jacobi.source.pairs import pairs_from_samples
from hj_cases import Waves, by_hopf_lax, by_shooting, grid


def solution(hamiltonian, time, values, *, lower=0, length=2 * np.pi, placement="left"):
    names = "xyz"[: values.ndim]
    domain = Domain(tuple(Axis(name, lower, lower + length, True, placement) for name in names))
    mesh = Grid.of(domain, values.shape)
    inputs = Functions(values[None, None], mesh)
    pairs = pairs_from_samples(Equation(domain, hamiltonian, time), inputs, mesh)
    return pairs.outputs.values[0, 0]


def test_a_smooth_solution():
    x, initial = grid(8, 2), Waves.standard(2)
    found = solution("(p_x**2 + p_y**2) / 2 - cos(x) - cos(y)", 0.5, initial(x))
    np.testing.assert_allclose(found, by_shooting("pendulum", initial, 0.5, x), rtol=0, atol=1e-11)


@pytest.mark.parametrize(("dimension", "time"), [(1, 1.3), (1, 2), (1, 20), (2, 2.5)])
def test_solutions_with_kinks(dimension, time):
    x, initial = grid(64 if dimension == 1 else 8, dimension), Waves.standard(dimension)
    hamiltonian = " + ".join(f"p_{name}**2 / 2" for name in "xy"[:dimension])
    found = solution(hamiltonian, time, initial(x))
    np.testing.assert_allclose(found, by_hopf_lax(initial, time, x), rtol=0, atol=1e-11)


def test_other_units_and_cell_centres():
    x, initial = grid(16, 1) + np.pi / 16, Waves.standard(1)
    space = {"lower": 1e-6, "length": 2e-6 * np.pi, "placement": "cells"}
    found = solution("p_x**2 / 2", 2e-3, 1e-9 * initial(x), **space)
    np.testing.assert_allclose(1e9 * found, by_hopf_lax(initial, 2, x), rtol=0, atol=1e-11)


def test_a_narrow_well_in_the_data_is_kept():
    def initial(x):
        return np.cos(x) - 0.6 * np.exp((np.cos(x - 2) - 1) / 0.06**2)

    (x,) = grid(256, 1)
    y = np.linspace(-np.pi, 3 * np.pi, 400_001)
    values = initial(y)
    expected = [np.min(values + (place - y) ** 2) for place in x[::8]]
    found = solution("p_x**2 / 2", 0.5, initial(x))
    np.testing.assert_allclose(found[::8], expected, rtol=0, atol=1e-7)


@pytest.mark.slow
def test_a_period_of_the_first_labels_spacing_is_resolved():
    """Transport at the speed 2 + cos 256x covers √3 in unit time, to within that period."""
    (x,) = grid(16, 1)
    found = solution("(2 + cos(256 * x)) * p_x", 0.1, np.cos(x))
    np.testing.assert_allclose(
        found, np.cos(x - 0.1 * np.sqrt(3)), rtol=0, atol=2 * np.pi / 256 / 8
    )


@pytest.mark.parametrize(
    ("hamiltonian", "time", "values", "message"),
    [
        ("p_y + cos(y) * p_x**2 / 2", 2 * np.pi, np.cos(grid(8, 2)[0]), "not convex"),
        ("(p_x**2 - 1e-6 * p_y**2) / 2", 2, 1e6 * np.cos(grid(8, 2)[1]), "not convex"),
        ("p_x**2 / 2 + exp(-(sin(x / 2 - 1) / 1e-7)**2)", 1, np.zeros(8), "does not converge"),
        ("p_x**2 / 2", 1, np.eye(64)[3], "does not resolve"),
    ],
)
def test_it_refuses_what_it_cannot_vouch_for(hamiltonian, time, values, message):
    with pytest.raises(BanachError, match=message):
        solution(hamiltonian, time, values)
