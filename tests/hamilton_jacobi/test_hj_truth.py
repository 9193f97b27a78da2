"""The source's reference solutions, against shooting by hand and the Hopf–Lax formula."""

import numpy as np
import pytest

from banach import BanachError, Grid
from banach.data import Functions
from banach.spaces import Axis, Domain
from banach_plugins.hamilton_jacobi import Equation
from banach_plugins.hamilton_jacobi.source.pairs import pair_from_expression, pairs_from_samples
from banach_plugins.hamilton_jacobi.truth.solution import solve
from banach_plugins.hamilton_jacobi.truth.system import System
from banach_plugins.hamilton_jacobi.truth.trigonometric import Trigonometric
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
        ("p_x**2 / 2 + exp(-(sin(x / 2 - 1) / 1e-7)**2)", 1, np.zeros(8), "does not converge"),
        ("abs(p_x) - abs(p_y)", 1, np.cos(grid(8, 3)[0]), "too slow on three axes"),
        ("p_x**2 / 2", 1, np.eye(64)[3], "does not resolve"),
    ],
)
@pytest.mark.slow
def test_it_refuses_what_it_cannot_vouch_for(hamiltonian, time, values, message):
    with pytest.raises(BanachError, match=message):
        solution(hamiltonian, time, values)


@pytest.mark.parametrize(
    ("hamiltonian", "time", "values"),
    [
        ("p_y + cos(y) * p_x**2 / 2", 2 * np.pi, np.cos(grid(8, 2)[0])),
        ("(p_x**2 - 1e-6 * p_y**2) / 2", 2, 1e6 * np.cos(grid(8, 2)[1])),
    ],
)
def test_shooting_leaves_a_crossing_to_the_grid_unless_h_is_convex(hamiltonian, time, values):
    domain = Domain(tuple(Axis(name, 0, 2 * np.pi, True, "left") for name in "xy"))
    system = System(Equation(domain, hamiltonian, time).energy, domain, time)
    places = np.random.default_rng(0).random((2, 512))
    with pytest.raises(BanachError, match="not convex"):
        solve(system, Trigonometric.through(values, [0, 0]), [np.arange(8) / 8] * 2, places)


def test_a_front_at_a_constant_speed():
    mesh = Grid.of(Domain((Axis("x", -1, 1), Axis("y", -1, 1))), 17)
    equation = Equation(mesh.domain, "-2 * norm(p_x, p_y)", 0.15)
    _, (found,) = pair_from_expression(equation, "-norm(x - a, y)", (("a", 0.2),), mesh, mesh)
    x, y = mesh.coordinates
    np.testing.assert_allclose(found, -np.maximum(np.hypot(x - 0.2, y) - 0.3, 0), atol=1e-5)


@pytest.mark.slow
def test_the_grid_scheme_with_a_kink_a_clock_and_a_wall():
    """Everything moves right by t², and the wall's value comes in behind it."""
    mesh = Grid.of(Domain((Axis("x", 0, 2),)), 33)
    equation = Equation(mesh.domain, "2 * t * p_x", 0.7, boundary=(("x_min", "0.8 + t**2"),))
    _, (found,) = pair_from_expression(equation, "abs(x - 0.8)", (), mesh, mesh)
    np.testing.assert_allclose(found, np.abs(mesh.coordinates[0] - 1.29), rtol=0, atol=1e-3)
