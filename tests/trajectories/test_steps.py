"""The step: increments, conservation and positivity, on grids and meshes, and uneven times."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy.spatial import Delaunay
from series import write_series

import banach
from banach import BanachError
from banach.data import Run
from banach.io import find_entry
from banach.spaces import Stepping
from support import CIRCLE, RIDGE, circle, relative

#: Far too small to be accurate, so that only the construction can keep a law.
POOR = {
    "encoder": {"kind": "pca", "components": 2},
    "approximator": "linear",
    "decoder": {"kind": "pca", "components": 1},
}


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def heat(runs, times, x, seed=0):
    """Three waves on the circle under the heat equation, of shape (run, time, x)."""
    k = np.arange(1, 4)[:, None]
    amplitudes = np.random.default_rng(seed).standard_normal((runs, 6))
    decay = np.tile(np.exp(-(k**2) * times), (2, 1))
    waves = np.concatenate([np.cos(k * x), np.sin(k * x)])
    return np.einsum("nk,kt,kx->ntx", amplitudes, decay, waves)


@pytest.mark.slow
def test_a_small_change_of_a_large_state_is_learnt_as_an_increment():
    """The state has six shapes and its change only one, which is all that the decoder holds."""
    x = circle(16)
    states = heat(10, np.zeros(1), x) + 1e-3 * np.arange(5)[:, None] * np.cos(5 * x)
    errors = {}
    for increment in (True, False):
        spec = {"input": CIRCLE, **POOR, "step": {"increment": increment}}
        errors[increment] = banach.train(spec, data=states, quiet=True).evaluate().relative_l2
    assert errors[True] < 1e-6 < 0.1 < errors[False]


@pytest.mark.slow
def test_a_change_that_single_precision_would_round_away_is_learnt_in_double():
    x = circle(16)
    states = heat(10, np.zeros(1), x) + 1e-9 * np.arange(5)[:, None] * np.cos(5 * x)
    found = banach.train({"input": CIRCLE, **POOR}, data=states, quiet=True).rollout(
        states[0, 0], 4
    )
    assert relative(found - states[0, 0], states[0, 1:] - states[0, 0]) < 1e-4


@pytest.mark.slow
def test_detail_that_the_training_grid_cannot_hold_is_not_frozen_in():
    spec = {"input": CIRCLE, **RIDGE, "step": {"increment": True}}
    model = banach.train(spec, data=heat(12, 0.1 * np.arange(4), circle(24)), quiet=True)
    x = circle(36)
    truth = heat(1, 0.1 * np.arange(6), x, seed=1)[0]
    assert relative(model.rollout(truth[0], 5), truth[1:]) < 1e-3
    x = circle(48)
    truth = heat(1, 0.1 * np.arange(6), x, seed=1)[0]
    assert relative(model.rollout(truth[0] + np.sin(12 * x), 5), truth[1:]) < 1e-3


def bumps(runs, x, seed=0):
    """A density that is zero in places and drifts, with its total kept; and a wave that grows."""
    rng = np.random.default_rng(seed)
    centres = rng.uniform(0.3, 0.5, (runs, 1, 1)) + 0.04 * np.arange(6)[:, None]
    density = np.maximum(0.04 - (x - centres) ** 2, 0)
    density *= rng.uniform(1, 2, (runs, 1, 1)) / np.trapezoid(density, x)[..., None]
    other = np.sin(7 * x) - centres
    fields = {"density": density, "other": other}
    return xr.Dataset({name: (("run", "time", "x"), v) for name, v in fields.items()}, {"x": x})


def bump_spec(**step):
    space = {"domain": {"x": [0, 1]}, "channels": ["density", "other"]}
    return {"input": space, **POOR, "decoder": {"kind": "pca", "components": 3}, "step": step}


@pytest.mark.parametrize("increment", [True, False])
def test_a_total_is_kept_and_a_density_stays_positive_on_a_stretched_grid(increment):
    x = np.linspace(0, 1, 30) ** 1.5
    start = bumps(3, x, seed=1).isel(time=0)
    results = {}
    for laws in ([], ["density"]):
        spec = bump_spec(increment=increment, conserve=laws, positive=laws)
        results[bool(laws)] = banach.train(spec, data=bumps(10, x), quiet=True).rollout(start, 6)
    kept, free = results[True], results[False]
    total = start.density.integrate("x")
    assert abs(kept.density.integrate("x") / total - 1).max() < 1e-5
    assert kept.density.min() == 0
    assert free.density.min() < -0.01
    assert kept.other.min() < 0
    assert abs(kept.other.integrate("x") - start.other.integrate("x")).max() > 0.05


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"conserve": True}, "step.conserve: the mean of 'other' changes by 0.2 within"),
        ({"positive": ["other"]}, "step.positive: 'other' falls to -1"),
        ({"conserve": ["densty"]}, "did you mean 'density'"),
    ],
)
def test_a_law_that_the_data_contradict_is_refused(step, message):
    with pytest.raises(BanachError, match=message):
        banach.train(bump_spec(**step), data=bumps(6, np.linspace(0, 1, 20)), quiet=True)


def test_uneven_steps_are_inputs_and_scale_the_increment():
    def drifting(runs, times, seed=0):
        values = heat(runs, np.zeros(1), circle(8), seed) + times[:, None] * np.cos(circle(8))
        return xr.DataArray(values, {"time": times, "x": circle(8)}, ("run", "time", "x"))

    spec = {"input": CIRCLE, **RIDGE, "step": {"increment": True}}
    states = drifting(10, np.array([0, 0.1, 0.5, 0.6, 1.5]))
    with pytest.raises(BanachError, match=r"set data\.uneven to true"):
        banach.train(spec, data=states)
    model = banach.train(spec | {"data": {"uneven": True, "history": 2}}, data=states, quiet=True)
    truth = drifting(2, np.array([1, 1.2, 1.5, 2.2, 2.3]), seed=1)
    found = model.rollout(truth[:, :2], 3, time_step=[0.3, 0.7, 0.1])
    xr.testing.assert_allclose(found, truth[:, 2:], atol=1e-5)


@pytest.mark.slow
def test_missing_values_stay_missing_and_are_filled_at_each_step():
    states = heat(12, 0.1 * np.arange(6), circle(16))
    states[..., 3:6] = np.nan
    spec = {"input": CIRCLE | {"masked": True}, **RIDGE}
    found = banach.train(spec, data=states[2:], quiet=True).rollout(states[:2, 0], 5)
    np.testing.assert_allclose(found, states[:2, 1:], atol=1e-3)


@pytest.mark.slow
def test_a_series_on_an_uneven_mesh_keeps_its_total_and_is_written_for_paraview(cli):
    rng = np.random.default_rng(0)
    x, y = np.meshgrid(np.linspace(0, 1, 6) ** 2, np.linspace(0, 1, 4))
    points = np.stack([x.ravel(), y.ravel()], axis=1)
    triangles = Delaunay(points).simplices
    areas = abs(np.linalg.det(points[triangles[:, 1:]] - points[triangles[:, :1]])) / 2

    def relaxing(frames):
        """A plane that levels out, and whose integral over the square is constant."""
        level, *slopes = rng.uniform(1, 2, 3)
        return level + 0.8 ** np.arange(frames)[:, None] * ((points - 0.5) @ slopes)

    for run in range(6):
        write_series(f"run{run}", points, [("triangle", triangles)], relaxing(4 + run % 2))
    data = {
        "kind": "trajectories",
        "states": {"file": "run*.pvd", "key": "T"},
        "static": {"file": "run*.pvd", "key": "depth"},
    }
    space = {"domain": {"x": [0, 1], "y": [0, 1]}}
    banach.train({"input": space, **RIDGE, "data": data, "step": {"conserve": True}}, "model")
    truth = relaxing(5)
    write_series("start", points, [("triangle", triangles)], truth[:2])
    cli("predict", "model", "--input", "start.pvd", "--steps", 3, "--out", "future.pvd")
    found = find_entry(Path("future.pvd"), "T")
    assert found.time.values.tolist() == [4, 6, 8]
    assert relative(found, truth[2:]) < 1e-4
    totals = found.values[:, triangles].mean(axis=-1) @ areas
    np.testing.assert_allclose(totals, truth[0][triangles].mean(axis=-1) @ areas, rtol=1e-6)


class Relaxation(banach.GeneratedTrajectories):
    """A wave that halves its distance from a level at each step."""

    kind = "relaxation"

    @property
    def frame_interval(self):
        return 0.25

    def stepping(self):
        return Stepping(self.history, parameters=("level",))

    def simulate(self, rng, grid, frames):
        level, amplitude = rng.uniform(1, 2, 2)
        start = amplitude * np.sin(grid.coordinates)
        return Run(level + 0.5 ** np.arange(frames)[:, None, None] * start, [level])


def test_a_generated_source_gives_separate_runs_with_their_parameters():
    registry = banach.installed().including(Relaxation, distribution="tests", version="1")
    data = {"kind": "relaxation", "samples": 10, "frames": 4, "test_frames": 7, "resolution": 8}
    space = CIRCLE | {"channels": ["u"]}
    spec = banach.load_spec({"input": space, **RIDGE, "data": data}, registry=registry)
    model = banach.train(spec, quiet=True)
    score = model.evaluate()
    assert (score.seen_in_training, len(score.by_step)) == (0, 6)
    assert score.by_step[-1].relative_l2 < 1e-4
    start = xr.DataArray(1.5 + np.sin(circle(8)), dims="x")
    found = model.rollout(start, 2, parameters={"level": 1.5})
    assert (found.name, found.time.values.tolist()) == ("u", [0.25, 0.5])
    assert relative(found[-1], 1.5 + np.sin(circle(8)) / 4) < 1e-4


@pytest.mark.slow
def test_a_state_of_plain_numbers_steps_too():
    turn = np.array([[0.8, -0.6], [0.6, 0.8]])
    starts = np.random.default_rng(0).standard_normal((10, 2))
    states = np.stack([starts @ np.linalg.matrix_power(turn, n) for n in range(8)], axis=1)
    spec = {"input": {"domain": {}, "channels": 2}, **RIDGE}
    found = banach.train(spec, data=states[1:], quiet=True).rollout(starts[0], 7)
    assert relative(found, states[0, 1:]) < 1e-4
