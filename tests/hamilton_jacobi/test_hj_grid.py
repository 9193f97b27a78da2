"""The grid solver through `solve`, against closed forms."""

import numpy as np
import pytest

import banach
from banach import Grid, RefusalError
from banach.spaces import Axis, Domain
from banach_plugins.hamilton_jacobi import Equation
from banach_plugins.hamilton_jacobi.grid.marching import march
from banach_plugins.hamilton_jacobi.initial import Formula
from hj_cases import untrained

LINE = {"domain": {"x": [-1, 1]}}
CIRCLE = {"domain": {"x": [0, "2*pi"]}, "periodic": True}


def model(space, *, work=1e5, method="grid", **data):
    decoder = {"kind": "viscosity", "method": method, "grid": {"kind": "weno", "work": work}}
    return untrained(
        {"input": space, "decoder": decoder, "data": {"kind": "hamilton-jacobi"} | data}
    )


def assert_within_estimate(result, expected, limit):
    assert np.abs(result.output - expected).max() <= result.error_estimate.max() < limit


def by_hopf(energy, left, right, x, time):
    """The solution from two straight lines that meet at 0, which holds for any H(p)."""
    p = np.linspace(left, right, 20001)[:, None]
    lines = p * np.asarray(x) - time * energy(p)
    return lines.max(axis=0) if left < right else lines.min(axis=0)


@pytest.mark.slow
def test_a_hamiltonian_that_is_not_convex_goes_to_the_grid_by_itself():
    hamiltonian = "(p_x**2 - 1)*(p_x**2 - 4)/4"
    solver = model(LINE, method="auto", hamiltonian=hamiltonian, time=0.2, initial="-2*abs(x)")
    result = solver.solve(resolution=101)
    assert result.method.item().startswith("grid, weno on")
    expected = by_hopf(lambda p: (p**2 - 1) * (p**2 - 4) / 4, 2, -2, result.x, 0.2)
    assert_within_estimate(result, expected, 0.05)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_the_error_at_the_kinks_of_drawn_problems_is_within_twice_the_estimate(seed):
    a, b, c, left, right = np.random.default_rng(seed).uniform(-2, 2, 5)
    hamiltonian = f"{a}*sin(2*p_x + {b}) + {c}*abs(p_x)/2"
    initial = f"{left}*min(x, 0) + {right}*max(x, 0)"
    result = model(LINE, hamiltonian=hamiltonian, time=0.2, initial=initial).solve(resolution=301)
    expected = by_hopf(lambda p: a * np.sin(2 * p + b) + c * abs(p) / 2, left, right, result.x, 0.2)
    # A kink that is carried along converges at less than first order, so it may pass the estimate.
    estimate = result.error_estimate.item()
    assert np.abs(result.output - expected).max() <= 2 * estimate
    assert estimate < 0.05


@pytest.mark.slow
def test_smooth_solutions_converge_at_high_order(float64):
    domain = Domain((Axis("x", 0, 2 * np.pi, periodic=True, placement="left"),))
    errors = []
    for points in (32, 64):
        grid = Grid(domain, (points,))
        run = march(Equation(domain, "p_x", 0.25), Formula(domain, "sin(x)"), grid, [0.25], 1e6)
        errors.append(np.abs(run.values[0] - np.sin(grid.coordinates[0] - 0.25)).max())
    assert np.log2(errors[0] / errors[1]) > 4.5


@pytest.mark.slow
def test_several_times_on_both_sides_of_the_start_follow_the_clock():
    solver = model(CIRCLE, hamiltonian="cos(t)*p_x", start=1, time=2)
    x, times = 2 * np.pi * np.arange(64) / 64, [2.5, -1, 1, 1.5]
    result = solver.solve(np.sin(x), times=times, extras=["gradient"])
    moved = x - (np.sin(times) - np.sin(1))[:, None]
    assert result.output.dims == ("time", "x")
    assert_within_estimate(result, np.sin(moved), 1e-3)
    np.testing.assert_allclose(result.gradient_x, np.cos(moved), atol=1e-3)


@pytest.mark.slow
def test_a_boundary_value_holds_only_where_characteristics_enter():
    boundary = {"x_min": "sin(-2 - 2*t)", "x_max": 5}
    solver = model(LINE, hamiltonian="p_x", time=1.5, initial="sin(2*x)", boundary=boundary)
    result = solver.solve()
    assert_within_estimate(result, np.sin(2 * (result.x - 1.5)), 2e-3)


@pytest.mark.slow
def test_what_flows_in_is_right_for_an_expression_and_refused_for_samples():
    solver = model(LINE, hamiltonian="p_x", time=0.6, initial="sin(5*x)")
    result = solver.solve()
    assert_within_estimate(result, np.sin(5 * (result.x - 0.6)), 1e-2)
    samples = np.sin(5 * np.linspace(-1, 1, 129))
    with pytest.raises(RefusalError, match="depends on u beyond the box"):
        solver.solve(samples)
    downstream = np.linspace(0, 1, 7)
    assert_within_estimate(
        solver.solve(samples, points=downstream), np.sin(5 * downstream - 3), 1e-2
    )


@pytest.mark.slow
@pytest.mark.parametrize("time", [-0.5, 0.5])
def test_a_tube_holds_all_that_the_set_passes(time):
    system = {"dynamics": {"x": 1}}
    result = model(LINE, system=system, time=time, tube=True, initial="abs(x) - 0.2").solve()
    expected = np.maximum(np.abs(result.x - time / 2) - 0.25, 0) - 0.2
    assert_within_estimate(result, expected, 0.05)


@pytest.mark.slow
def test_a_well_between_the_nodes_is_not_missed():
    solver = model(LINE, hamiltonian="abs(p_x)", time=0.5, initial="x - exp(-(1e4*x - 1234)**2)")
    with pytest.raises(RefusalError, match="the error is about"):
        solver.solve()


@pytest.mark.slow
def test_a_tolerance_is_met_or_refused():
    settings = {"hamiltonian": "sin(p_x)", "time": 0.5, "initial": "abs(x)"}
    result = model(LINE, tolerance=3e-3, **settings).solve(resolution=201)
    assert_within_estimate(result, by_hopf(np.sin, -1, 1, result.x, 0.5), 3e-3)
    with pytest.raises(banach.BanachError, match="samples leave the initial data unknown"):
        model(LINE, tolerance=3e-3, **settings).solve(np.abs(np.linspace(-1, 1, 32)))


@pytest.fixture(scope="module")
def game():
    """The control pulls x to 0, while the disturbance pushes y away."""
    system = {
        "dynamics": {"x": "a", "y": "d"},
        "control": {"box": {"a": [-1, 1]}},
        "disturbance": {"box": {"d": [-0.5, 0.5]}},
    }
    space = {"domain": {"x": [-1, 1], "y": [-1, 1]}}
    return model(space, method="auto", system=system, time=-0.4, initial="(x**2 + y**2)/2")


@pytest.mark.slow
def test_a_game_has_its_value_and_both_players_inputs(game):
    result = game.solve(resolution=21, extras=["control", "error"])
    x, y = result.x, result.y
    expected = np.maximum(abs(x) - 0.4, 0) ** 2 / 2 + (abs(y) + 0.2) ** 2 / 2
    assert_within_estimate(result, expected, 0.03)
    assert (result.a == -np.sign(x)).where(abs(x) > 0.55, True).all()
    assert (result.d == np.sign(y) / 2).where(abs(y) > 0.05, True).all()


@pytest.mark.slow
def test_a_path_from_a_kink_takes_one_side(game):
    paths = game.paths(points=[[0.9, 0.3], [-0.7, 0.0]])
    ends = paths.isel(step=-1)
    np.testing.assert_allclose(paths.time[0], np.linspace(-0.4, 0, paths.sizes["step"]), atol=1e-12)
    np.testing.assert_allclose([ends.x, abs(ends.y)], [[0.5, -0.3], [0.5, 0.2]], atol=5e-3)
    np.testing.assert_allclose(ends.cost, [0.25, 0.065], atol=3e-3)
