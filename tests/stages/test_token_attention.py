"""Token attention, and the ways in which large meshes are trained on and predicted."""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import banach
from banach import PointSet, Sampled
from banach.data import Functions
from banach.geometry import scattered
from banach.operator import apply_to_all
from banach.operator.padding import standard_size
from banach.training import random_subset
from banach.training.run import train
from banach_plugins.stages import chunks
from banach_plugins.stages.token_attention import modules
from graded_lines import ON_POINTS, graded, pairs_on

SPEC = {
    "input": {"domain": {"x": [0, 1]}},
    "encoder": {"kind": "lift", "width": 12},
    "approximator": {"kind": "token-attention", "layers": 1, "tokens": 4, "harmonics": 1},
    "decoder": {"kind": "project", "hidden": 12},
    "data": {"kind": "files", "input": ON_POINTS, "output": ON_POINTS},
    "training": {
        "objective": {"kind": "supervised", "points": 64},
        "epochs": 40,
        "batch_size": 4,
        "learning_rate": 2e-2,
        "calibration": 0,
    },
}
SPACE = banach.load_spec(SPEC).problem.input


@pytest.fixture(scope="module")
def operator():
    def refuse(*arguments):
        raise AssertionError("searched for neighbours, although the points are the input's own")

    pairs = pairs_on([graded(40 + 2 * index, 1) for index in range(80)], seed=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scattered, "nearest", refuse)
        yield train(banach.load_spec(SPEC), data=pairs, quiet=True).operator


@pytest.mark.slow
def test_an_integral_learnt_on_subsets_of_even_meshes_holds_on_graded_ones(operator):
    test = pairs_on([graded(100 + index, 3) for index in range(20)], seed=1)
    found = apply_to_all(operator, test.inputs, test.outputs.mesh)
    error = np.nanmean((found - test.outputs.values) ** 2) / np.nanmean(test.outputs.values**2)
    assert error**0.5 < 0.05


@pytest.mark.slow
def test_meshes_of_any_size_share_a_few_programs(operator):
    compiled = []

    def count(event, seconds, **details):
        if event.endswith("backend_compile_duration") and "apply" in details["fun_name"]:
            compiled.append(details)

    jax.monitoring.register_event_duration_secs_listener(count)
    try:
        for size in range(260, 500, 30):
            several = pairs_on([graded(size, 2)] * (1 + size % 7), seed=0).inputs
            alone = Functions(several.values[:1], several.mesh.of_sample(0))
            found = [apply_to_all(operator, each, each.mesh) for each in (several, alone)]
            assert found[1].shape == (1, 1, size)
            np.testing.assert_allclose(found[0][:1], found[1], atol=1e-5)
    finally:
        jax.monitoring.unregister_event_duration_listener(count)
    assert len(compiled) == 2  # for 384 and 512 points


def test_padding_wastes_less_than_a_third_of_the_points():
    assert all(size <= standard_size(size) < 1.5 * size for size in range(64, 5000))


def test_chunks_and_padding_do_not_change_the_answer(monkeypatch):
    sizes = {"tokens": 3, "heads": 2, "layers": 2, "harmonics": 1}
    network = modules.TokenNetwork(replace(SPACE, channels=4), 2, **sizes, key=jax.random.key(0))
    x, weights = graded(50, 2)
    values = np.random.default_rng(0).standard_normal((4, 90))

    def answer(x, weights):
        mesh = PointSet(SPACE.domain, x, weights).on_device()
        function = Sampled(jnp.asarray(values[:, : mesh.size]), mesh)
        return eqx.filter_jit(network)(function).values[:, :50]

    whole = answer(x, weights)
    monkeypatch.setattr(chunks, "_MOST_AT_ONCE", 16)
    monkeypatch.setattr(chunks, "_CHUNK", 16)
    in_chunks = answer(np.pad(x, ((0, 0), (0, 40))), np.pad(weights, (0, 40)))
    np.testing.assert_allclose(in_chunks, whole, atol=1e-5)


@pytest.mark.parametrize("real", [20, 900])
def test_subsets_give_unbiased_integrals_and_no_padding(real):
    inputs = pairs_on([graded(real, 3), graded(1000, 1)], seed=0).inputs
    mesh = inputs.mesh.select(0).on_device()
    function = Sampled(jnp.where(mesh.mask, mesh.coordinates**2, jnp.nan), mesh)

    def integral(key):
        subset = random_subset(function, 32, key)
        assert subset.mesh.size == 32
        return jnp.sum(subset.values[0] * subset.weights)

    found = jax.jit(jax.vmap(integral))(jax.random.split(jax.random.key(0), 4000))
    assert found.mean() == pytest.approx(1 / 3, abs=2e-3 if real == 20 else 3e-4)
    assert (np.ptp(found) == 0) == (real == 20)  # a small sample keeps every point
