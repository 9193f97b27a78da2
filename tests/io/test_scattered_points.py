"""Scattered values keep their coordinates, and count for the region that they stand for."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import banach
from banach.geometry import density_weights
from banach.io import LabelledArray, LabelledPoints, align
from banach.spaces import Axis, Domain
from labelled import EXACT, assert_close, files

SQUARE = Domain((Axis("x"), Axis("y")))
RNG = np.random.default_rng(0)
SMALL = EXACT | {"encoder": {"kind": "pca", "components": 2}}
SPACES = {"input": {"domain": {}, "channels": 2}, "output": {"domain": {"x": [0, 1], "y": [0, 1]}}}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_density_weights_integrate_over_a_graded_line_region_and_curve():
    x = RNG.permutation(np.linspace(0, 1, 200) ** 4)
    assert density_weights(Domain((Axis("x"),)), x[None]) @ x == pytest.approx(1 / 2, abs=1e-9)
    graded = RNG.random((2, 20_000)) ** [[2], [1]]
    assert density_weights(SQUARE, graded) @ graded[0] == pytest.approx(1 / 2, abs=0.02)
    turns = np.linspace(0, 1, 1000, endpoint=False)
    angles = 2 * np.pi * turns + 0.8 * np.sin(2 * np.pi * turns)
    circle = 0.5 + 0.5 * np.array([np.cos(angles), np.sin(angles)])
    assert density_weights(SQUARE, circle) @ circle[0] == pytest.approx(1 / 2, abs=1e-3)


@pytest.mark.parametrize("weights", ["density", "equal"])
def test_the_score_on_a_graded_cloud_is_the_integral_unless_equal_weights_are_asked_for(weights):
    x, level = np.linspace(0, 1, 200) ** 6, RNG.uniform(1, 2, (20, 1))
    np.savez("training.npz", level=level, u=level + 0 * x, x=x)
    np.savez("test.npz", level=level + 0.01, u=(level + 0.01) * (1 + (x > 0.5)), x=x)
    points = {"file": "training.npz", "key": "x", "weights": weights}
    test = {
        "input": {"file": "test.npz", "key": "level"},
        "output": {"file": "test.npz", "key": "u"},
    }
    data = files(
        {"file": "training.npz", "key": "level"},
        {"file": "training.npz", "key": "u", "points": points},
        test=test,
    )
    spaces = {"input": {"domain": {}}, "output": {"domain": {"x": [0, 1]}}}
    one = {"kind": "pca", "components": 1}
    model = banach.train(spaces | EXACT | {"encoder": one, "decoder": one, "data": data})
    wrong = 0.5 if weights == "density" else np.mean(x > 0.5)
    assert model.evaluate().relative_l2 == pytest.approx((wrong / (1 + 3 * wrong)) ** 0.5, rel=0.02)


def test_coordinates_may_be_separate_arrays_or_named_columns(cli):
    (x, y), mu = RNG.random((2, 50)), RNG.random((20, 2))
    np.savez("mesh.npz", x=x, y=y, mu=mu, u=mu @ [x, 2 * y])
    stored = {"file": "mesh.npz", "key": "u", "points": {"file": "mesh.npz", "key": ["x", "y"]}}
    banach.train(
        SPACES | SMALL | {"data": files({"file": "mesh.npz", "key": "mu"}, stored)}, "model"
    )
    pd.DataFrame({"y": y[:5], "z": 0.0, "x": x[:5]}).to_csv("probes.csv", index=False)
    cli("predict", "model", "--input", "mesh.npz", "--points", "probes.csv", "--out", "u.nc")
    found = xr.load_dataset("u.nc")
    assert_close(found.u, mu @ [x[:5], 2 * y[:5]])
    assert_close(found.y, y[:5])


def test_a_data_array_carries_its_own_points():
    def fields(count, x, y):
        mu = RNG.random((count, 2))
        at = {"x": ("node", x), "y": ("node", y)}
        return [xr.DataArray(mu @ f, at, ("run", "node")) for f in ([x, y], [3 * y, x * y])]

    x, y = RNG.random((2, 50))
    model = banach.train({"input": SPACES["output"], **EXACT}, data=fields(20, x, y))
    given, expected = fields(3, x[::-1], y[::-1])
    xr.testing.assert_allclose(model.predict(given), expected, atol=1e-6)


LINE = Domain((Axis("x"),))


def test_points_with_numeric_ids_go_to_the_columns_of_those_ids_with_their_weights_and_cells():
    stations = pd.DataFrame({"x": [0.9, 0.1, 0.6]}, pd.Index([30, 10, 20], name="id"))
    values = [LabelledArray.of(pd.DataFrame([[0.1, 0.6, 0.9]] * 2, columns=["10", "20", "30"]))]
    space, arrays = banach.Field(LINE, 1, "points"), [LabelledArray.of(stations)]
    weighted = LabelledPoints(arrays, weights=LabelledArray.of(stations.x.to_numpy()))
    found = align(values, space, weighted).functions
    assert_close(found.mesh.coordinates, found.values[0])
    assert_close(found.mesh.weights / found.mesh.weights.sum(), found.values[0, 0] / 1.6)
    joined = LabelledPoints(arrays, cells=LabelledArray.of(np.array([[1, 2], [2, 0]])))
    weights = align(values, space, joined).functions.mesh.weights
    assert_close(weights / weights.sum(), np.array([0.25, 0.4, 0.15]) / 0.8)


def test_own_weights_follow_a_selection_of_the_points_and_need_no_new_ones_in_a_call():
    x, numbers = np.linspace(0, 1, 8), RNG.random((12, 2))
    np.savez("d.npz", x=x, w=1.0 + np.arange(8), u=numbers[:, :1] * x + numbers[:, 1:])
    half = {"file": "d.npz", "select": {"point": "::2"}}
    stored = half | {"key": "u", "points": half | {"key": "x", "weights": {"key": "w"}}}
    spec = SMALL | {"input": {"domain": {"x": [0, 1]}}, "data": files(stored, stored)}
    model = banach.train(spec | {"decoder": SMALL["encoder"]}, quiet=True)
    weights = model.operator.sampling.output.weights
    assert_close(weights / weights[0], np.array([1, 3, 5, 7]))
    assert_close(np.ravel(model(x[::2])), x[::2], 1e-4)


@pytest.mark.parametrize("kind", ["coordinates", "headers"])
def test_arrays_that_are_joined_must_have_the_same_points(kind):
    x = np.array([0.1, 0.4, 0.9])
    first = xr.DataArray([x, 2 * x], {"x": ("node", x)}, ("run", "node"))
    turned, points = first.isel(node=[2, 1, 0]), None
    if kind == "headers":
        first = pd.DataFrame([x, 2 * x], columns=["a", "b", "c"])
        points = LabelledPoints([LabelledArray.of(x)])
        turned = first[["c", "b", "a"]]

    def joined(second):
        arrays = [LabelledArray.of(first, "u"), LabelledArray.of(second, "v")]
        return align(arrays, banach.Field(LINE, 2, "points"), points).functions.values

    assert_close(joined(first)[0], np.array([x, x]))
    with pytest.raises(banach.BanachError, match="do not have the same points"):
        joined(turned)


def test_a_shape_with_no_points_is_named():
    points = RNG.random((3, 20, 2))
    points[1] = np.nan
    space = banach.Field(SQUARE, 1, "points")
    with pytest.raises(banach.BanachError, match=r"sample 1.*all its points are NaN"):
        align([LabelledArray.of(points[..., 0])], space, LabelledPoints([LabelledArray.of(points)]))
