"""The sources of trajectories, against closed forms and against their own symmetries."""

import jax
import numpy as np
import pytest
from scipy.integrate import solve_ivp

import banach
from banach import BanachError, Grid
from banach.data import Functions, Pairs
from banach.spaces import Axis, Domain
from banach.training import augmented
from banach_plugins.sources.burgers.solver import sample_series, solve as cole_hopf
from banach_plugins.sources.evolution import equations, integration
from banach_plugins.sources.evolution.fields import refined
from banach_plugins.sources.evolution.integration import integrate
from banach_plugins.sources.evolution.vorticity import Vorticity
from support import RIDGE, relative

#: For each source, the side of its box and its number of axes.
BOXES = {
    "burgers-in-time": (1, 1),
    "kdv": (32, 1),
    "kuramoto-sivashinsky": (32, 2),
    "gray-scott": (0.5, 2),
    "kolmogorov": (2 * np.pi, 2),
    "navier-stokes": (1, 2),
}


def box(length, points, dimension=1):
    axes = tuple(
        Axis(name, 0, length, periodic=True, placement="left") for name in "xy"[:dimension]
    )
    return Grid.of(Domain(axes), points)


def after(equation, initial, time, grid, tolerance=1e-3):
    frames = range(1, 2)
    return integrate(equation, initial, grid, interval=time, frames=frames, tolerance=tolerance)[0]


def spec_of(kind, **data):
    length, dimension = BOXES[kind]
    space = {"domain": {name: [0, length] for name in "xy"[:dimension]}, "periodic": True}
    space["channels"] = 2 if kind == "gray-scott" else 1
    return banach.load_spec({"input": space, **RIDGE, "data": {"kind": kind, **data}})


def test_burgers_refines_its_grid_to_match_cole_hopf():
    series, grid = np.array([0, -0.7j, 0.2]), box(1, 100)
    initial = sample_series(series, box(1, 32))[None]
    found = after(equations.Burgers(1.0, 0.01), initial, 0.4, grid)
    assert relative(found[0], cole_hopf(series, 0.01, 0.4, grid)) < 1e-4


@pytest.mark.slow
def test_a_soliton_keeps_its_shape_and_speed():
    grid, speed = box(40, 128), 1.2

    def soliton(time):
        return speed / 2 / np.cosh(np.sqrt(speed) / 2 * (grid.coordinates - 15 - speed * time)) ** 2

    found = after(equations.KortewegDeVries(40.0), soliton(0), 8, grid)
    assert relative(found, soliton(8)) < 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("waves", [(3,), (6,), (2, 3)])
def test_small_kuramoto_sivashinsky_waves_grow_at_their_linear_rate(waves):
    grid = box(32, 32, len(waves))
    vector = 2 * np.pi * np.array(waves) / 32
    initial = 1e-5 * np.sin(np.tensordot(vector, grid.coordinates, 1))[None]
    found = after(equations.KuramotoSivashinsky(32.0), initial, 2, grid)
    squared = vector @ vector
    assert relative(found, initial * np.exp(2 * (squared - squared**2))) < 1e-3


@pytest.mark.slow
def test_the_slope_of_a_flame_on_a_plane_obeys_the_equation_on_a_line():
    line, plane = box(32, 64), box(32, 64, 2)
    phase = 2 * np.pi * 3 * line.coordinates / 32
    slope = after(equations.KuramotoSivashinsky(32.0), np.cos(phase), 5, line)
    front = np.repeat(np.sin(phase)[..., None], 64, -1) / (2 * np.pi * 3 / 32)
    front = after(equations.KuramotoSivashinsky(32.0), front, 5, plane)[0, :, 0]
    wavenumbers = 2 * np.pi * np.fft.rfftfreq(64, 0.5)
    assert relative(np.fft.irfft(1j * wavenumbers * np.fft.rfft(front)), slope[0]) < 1e-3


@pytest.mark.slow
def test_gray_scott_matches_finite_differences():
    grid, fine = box(0.5, 64), box(0.5, 256)

    def start(grid):
        spot = np.exp(-((grid.coordinates[0] - 0.25) ** 2) / 0.002)
        return np.stack([1 - spot / 2, spot / 4])

    def rates(_, flat):
        u, v = state = flat.reshape(2, -1)
        bends = (np.roll(state, 1, 1) + np.roll(state, -1, 1) - 2 * state) * 512**2
        growth = u * v**2
        return np.ravel(
            [2e-5 * bends[0] - growth + 0.04 * (1 - u), 1e-5 * bends[1] + growth - v / 10]
        )

    truth = solve_ivp(rates, (0, 50), start(fine).ravel(), rtol=1e-6).y[:, -1].reshape(2, -1)
    found = after(equations.GrayScott(0.5, (2e-5, 1e-5), 0.04, 0.06), start(grid), 50, grid)
    assert relative(found[1], truth[1, ::4]) < 5e-3


class TestVorticity:
    grid = box(2 * np.pi, 32, 2)

    def test_a_flow_at_rest_approaches_the_laminar_one(self):
        flow = Vorticity(2 * np.pi, 0.05, 0.1, (0, 4), -4.0, 0.0)
        rate = 0.05 * 16 + 0.1
        laminar = -4 * np.cos(4 * self.grid.coordinates[1:]) / rate
        found = after(flow, np.zeros((1, 32, 32)), 1.5, self.grid)
        assert relative(found, laminar * (1 - np.exp(-1.5 * rate))) < 1e-5

    def test_vorticity_is_carried_by_the_velocity_whose_curl_it_is(self):
        """ω = cos x + cos 2y is the curl of (−sin(2y) / 2, sin x)."""
        x, y = self.grid.coordinates
        initial = (np.cos(x) + np.cos(2 * y))[None]
        flow = Vorticity(2 * np.pi, 0.0, 0.0, (0, 4), 0.0, 0.0)
        rate = (after(flow, initial, 0.005, self.grid) - initial) / 0.005
        assert relative(rate[0], 1.5 * np.sin(x) * np.sin(2 * y)) < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("kind", BOXES)
def test_each_known_symmetry_commutes_with_the_solver(kind):
    spec = spec_of(kind)
    source, (length, dimension) = spec.data, BOXES[kind]
    equation, initial = source.draw(np.random.default_rng(0), length, dimension)
    grid = box(length, source.solver_resolution, dimension)
    problem = banach.components.Problem(spec.problem.output, spec.problem.output, source)

    def solved(states):
        return np.stack([after(equation, s, source.interval, grid, np.inf) for s in states])

    copies = np.repeat(initial[None], 6, axis=0)
    pairs = Pairs(Functions(copies, grid), Functions(solved(copies[:1]).repeat(6, 0), grid))
    for symmetry in source.known_symmetries():
        moved = augmented(pairs, problem, [symmetry], 0)
        assert relative(moved.inputs.values, copies) > 0.01
        assert relative(moved.outputs.values, solved(moved.inputs.values)) < 1e-3


def test_each_kolmogorov_run_has_its_own_viscosity_which_no_symmetry_changes():
    spec = spec_of("kolmogorov", samples=3, frames=3, warmup=0, solver_resolution=32, history=2)
    pairs = spec.data.training_pairs(spec.problem)
    viscosities = pairs.inputs.values[:, 2]
    assert len(np.unique(viscosities)) == 3
    assert 0.015 <= viscosities.min() < viscosities.max() <= 0.05
    moved = augmented(pairs, spec.problem, spec.problem.symmetries, 0)
    np.testing.assert_array_equal(moved.inputs.values[:, 2], viscosities)


@pytest.mark.slow
def test_the_navier_stokes_step_is_converged(monkeypatch):
    source, grid = spec_of("navier-stokes").data, box(1, 64, 2)
    run = source.simulate(np.random.default_rng(0), grid, 20).states
    monkeypatch.setattr(Vorticity, "courant", 1.4)
    halved = source.simulate(np.random.default_rng(0), grid, 20).states
    assert 0 < relative(run[10:], halved[10:]) < 1e-3


def test_the_data_do_not_depend_on_the_precision_or_the_grid():
    source = spec_of("burgers-in-time").data
    fine = source.simulate(np.random.default_rng(0), box(1, 48), 3).states
    with jax.enable_x64(True):
        coarse = source.simulate(np.random.default_rng(0), box(1, 16), 3).states
    np.testing.assert_allclose(coarse, fine[..., ::3], atol=1e-6)
    np.testing.assert_allclose(refined(fine[0])[:, ::2], fine[0], atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "domain", "cause"),
    [
        ("kdv", {"x": [0, 1], "y": [0, 1]}, "on a periodic line"),
        ("kolmogorov", {"x": [0, 1], "y": [0, 2]}, "on a periodic square"),
        ("gray-scott", {"x": [0, 1]}, "expected 2 channel"),
        ("navier-stokes", {"x": [0, 2], "y": [0, 2]}, "the unit square"),
    ],
)
def test_a_space_that_the_equation_does_not_have_is_refused(kind, domain, cause):
    with pytest.raises(BanachError, match=cause):
        banach.load_spec({"input": {"domain": domain, "periodic": True}, **RIDGE, "data": kind})


def test_a_shock_that_no_grid_resolves_is_refused(monkeypatch):
    monkeypatch.setitem(integration._MOST_POINTS, 1, 128)
    grid = box(1, 64)
    with pytest.raises(BanachError, match="128 points on each axis do not resolve"):
        after(equations.Burgers(1.0, 1e-5), np.sin(2 * np.pi * grid.coordinates), 0.2, grid)
