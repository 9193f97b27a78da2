"""Anchored tokens, their steps at a few points, and the feature `neighbours`."""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import banach
from banach import BanachError, Fitted, PointSet, Sampled
from banach.io import features_of
from banach.operator import apply_to_all
from banach_plugins.stages import chunks
from banach_plugins.stages.anchored_tokens.modules import AnchoredNetwork
from banach_plugins.stages.anchored_tokens.windows import Windows
from banach_plugins.symmetries.components import mirror_signs
from graded_lines import LINE, ON_POINTS, graded, pairs_on

SIZES = {"tokens": 4, "layers": 1, "reading_layers": 1, "harmonics": 1}
SPEC = {
    "input": {"domain": {"x": [0, 1]}},
    "encoder": "standardise",
    "approximator": {"kind": "anchored-tokens", **SIZES},
    "decoder": {"kind": "project", "width": 12, "hidden": 12},
    "data": {"kind": "files", "input": ON_POINTS, "output": ON_POINTS},
    "training": {
        "objective": {"kind": "supervised", "queries": 16},
        "epochs": 60,
        "batch_size": 8,
        "learning_rate": 2e-2,
        "calibration": 0,
    },
}


@pytest.mark.slow
def test_an_integral_learnt_at_few_points_of_even_meshes_holds_on_graded_ones():
    pairs = pairs_on([graded(40 + 2 * index, 1) for index in range(80)], seed=0)
    operator = banach.train(banach.load_spec(SPEC), data=pairs, quiet=True).operator
    test = pairs_on([graded(100 + index, 3) for index in range(20)], seed=1)
    found = apply_to_all(operator, test.inputs, test.outputs.mesh)
    error = np.nanmean((found - test.outputs.values) ** 2) / np.nanmean(test.outputs.values**2)
    assert error**0.5 < 0.05


def test_a_window_gives_the_moments_of_a_gaussian():
    centre, width = 0.4, 0.05
    windows = Windows(Fitted([[centre]]), Fitted([[width]]))
    x, weights = (jnp.asarray(each, float) for each in graded(2000, 2))
    mass = width * np.sqrt(2 * np.pi)
    # For f = 1 and f = x: the plain integrals, and then those with (x − centre) / width.
    expected = [mass, mass * centre, 0, mass * width]
    np.testing.assert_allclose(windows.moments(x, weights, x)[:, 0], expected, atol=1e-5)


def test_chunks_padding_and_a_choice_of_points_do_not_change_the_answer(monkeypatch):
    space = replace(banach.load_spec(SPEC).problem.input, channels=2)
    network = AnchoredNetwork(space, 4, **SIZES, key=jax.random.key(0))
    x, weights = graded(50, 2)
    values = np.random.default_rng(0).standard_normal((2, 90))

    def function(x, weights):
        mesh = PointSet(LINE, x, weights).on_device()
        return Sampled(jnp.asarray(values[:, : mesh.size]), mesh)

    whole = eqx.filter_jit(network)(function(x, weights)).values
    chosen = jnp.array([7, 3, 49])
    some = eqx.filter_jit(network.at_points)(function(x, weights), chosen)
    np.testing.assert_allclose(some, whole[:, chosen], atol=1e-5)

    monkeypatch.setattr(chunks, "_MOST_AT_ONCE", 16)
    monkeypatch.setattr(chunks, "_CHUNK", 16)
    padded = function(np.pad(x, ((0, 0), (0, 40))), np.pad(weights, (0, 40)))
    np.testing.assert_allclose(eqx.filter_jit(network)(padded).values[:, :50], whole, atol=1e-5)


def test_queries_are_refused_where_they_would_save_nothing():
    with pytest.raises(BanachError, match="at all points at once"):
        banach.load_spec(SPEC | {"encoder": "lift", "approximator": "token-attention"})


def test_neighbours_are_the_moments_of_a_half_plane_at_its_edge():
    space = banach.load_spec("elasticity", ["input.features=[distance,neighbours]"]).problem.input
    x, y = np.meshgrid(0.5 + (np.arange(30) + 0.5) / 300, 0.5 + np.arange(-30, 31) / 300)
    edge = [[0.5, 0.5]]
    found = features_of(space, np.concatenate([edge, np.column_stack([x.ravel(), y.ravel()])]))
    at_edge = dict(zip(space.feature_names, found[:, 0], strict=True))
    expected = {
        "distance": 0,
        "near_offset_x": np.sqrt(2 / np.pi),
        "near_offset_y": 0,
        "near_spread_x_x": 1 - 2 / np.pi,
        "near_spread_x_y": 0,
        "near_spread_y_y": 1,
    }
    assert {name: at_edge[name] for name in expected} == pytest.approx(expected, abs=0.01)


def test_neighbours_turn_with_a_mirror():
    space = banach.load_spec("elasticity").problem.input
    points = np.random.default_rng(0).random((200, 2))
    signs = np.array(mirror_signs(space, "x", negate=False))[:, None]
    mirrored = features_of(space, [1, 0] + [-1, 1] * points)
    np.testing.assert_allclose(mirrored, signs * features_of(space, points), atol=1e-9)


def test_neighbours_of_too_many_points_are_refused():
    space = banach.load_spec("elasticity").problem.input
    with pytest.raises(BanachError, match="at most 20,000 points"):
        features_of(space, np.zeros((20_001, 2)))
