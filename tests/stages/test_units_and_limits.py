"""Stages give the same answer in any units, and take no more memory than there is."""

import equinox as eqx
import jax
import numpy as np
import pytest
import threadpoolctl

import banach
from banach import BanachError, Grid, Normaliser
from banach.data import Functions, Pairs
from banach.geometry import Sampling
from banach.model.building import build, fit, sampling_of
from banach.model.precision import with_enough_precision
from banach.nn import Latents
from banach.operator import apply_to_all
from banach_plugins.stages.closed_form import modules as closed_form
from banach_plugins.stages.closed_form.ridge import solve_ridge, solve_ridge_in_chunks
from banach_plugins.stages.pca import svd
from banach_plugins.stages.pca.modules import PcaBasis
from support import RIDGE, TINY_FNO, circle, grid, heat_pairs, relative

FILES = {"kind": "files", "input": {"file": "a.npy"}, "output": {"file": "u.npy"}}
MESH = grid(16, periodic=True)


def spec_of(stages, channels=1, **sections):
    space = {"domain": {"x": [0, 1]}, "periodic": True, "channels": channels}
    return banach.load_spec({"input": space, **stages, "data": FILES, **sections})


def pairs_in_units(scale=1.0, offset=0.0):
    """Heat flow, beside a constant channel."""
    sides = [np.stack([side, np.full_like(side, 0.7)], 1) for side in heat_pairs(20, circle(16))]
    return Pairs(*(Functions(scale * (side + offset), MESH) for side in sides))


@pytest.mark.parametrize(
    "stages",
    [RIDGE, TINY_FNO, {"encoder": "legendre", "approximator": "kernel", "decoder": "fourier"}],
    ids=["pca", "fno", "bases"],
)
def test_answers_follow_a_change_of_units(stages):
    unfitted = build(spec_of(stages, channels=2), sampling_of(pairs_in_units()))

    def answers(scale, offset):
        pairs = pairs_in_units(scale, offset)
        # Interpolation leaves rounding on the constant channel, which must not count as data.
        inputs = pairs.inputs[:3].on(grid(23, periodic=True))
        return apply_to_all(fit(unfitted, pairs), inputs, MESH).astype(float) / scale - offset

    expected = answers(1, 0)
    assert expected[:, 1] == pytest.approx(0.7)
    assert relative(answers(1e20, 3), expected) < 1e-3
    assert relative(answers(1e-25, -3), expected) < 1e-3


def test_a_channel_that_varies_only_by_rounding_is_constant():
    values = np.float32(1e20) * (1 + np.float32(2**-23) * np.arange(32, dtype="f4").clip(0, 1))
    normaliser = Normaliser.of(Functions(values.reshape(2, 1, 16), MESH))
    assert not normaliser.normalise(values[None, :16]).any()


@pytest.mark.parametrize(
    ("scale", "precision"), [(1e20, "float32"), (1e40, "float64"), (1e-40, "float64")]
)
def test_values_out_of_single_precisions_range_get_double(scale, precision):
    spec = with_enough_precision(spec_of(RIDGE, channels=2), pairs_in_units(scale))
    assert spec.hardware.precision == precision


@pytest.mark.parametrize("penalty", [0.01, None])
def test_ridge_in_chunks_equals_ridge_at_once(penalty):
    rng = np.random.default_rng(0)
    features, whitening = rng.standard_normal((600, 8)) + 3, rng.standard_normal((8, 6))
    targets = features @ whitening @ rng.standard_normal((6, 2)) + rng.standard_normal((600, 2))
    options = {"penalty": penalty, "rounding": 0, "whitening": whitening}

    def chunks():
        return zip(np.array_split(features, 7), np.array_split(targets, 7), strict=True)

    found, expected = (
        solve_ridge_in_chunks(chunks, **options),
        solve_ridge(features, targets, **options),
    )
    assert relative(found.weights, expected.weights) < (1e-10 if penalty else 1e-2)
    assert found.risk == pytest.approx(expected.risk, rel=0.01)


def test_a_kernel_fitted_in_chunks_averages_the_noise_of_all_samples(monkeypatch):
    monkeypatch.setattr(closed_form, "_KERNEL_VALUES", 10 * 200)
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-2, 2, (20_000, 1))
    noisy = np.sin(inputs) + 0.5 * rng.standard_normal(inputs.shape)
    kernel = closed_form.KernelRegression.empty(1, 1, 10, None, None)
    fitted = kernel.fit(Latents(lambda: inputs, lambda: noisy))
    new = np.linspace(-2, 2, 50, dtype="f4")[:, None]
    # The 200 samples that choose the width would alone leave an error of about 0.1.
    assert relative(jax.jit(jax.vmap(fitted))(new), np.sin(new)) < 0.025


def test_a_large_set_has_the_same_principal_components_in_passes(monkeypatch):
    functions = Functions(heat_pairs(100, circle(64))[0][:, None], grid(64, periodic=True))
    expected = PcaBasis.empty(4, 1, functions.mesh).fit(functions).components.value
    monkeypatch.setattr(svd, "_MOST_AT_ONCE", 0)
    assert not svd.fits_at_once(100, 64, 4)
    found = PcaBasis.empty(4, 1, functions.mesh).fit(functions).components.value
    assert relative(abs(found), abs(expected)) < 1e-5


def test_a_fit_that_no_machine_could_hold_is_refused_when_building():
    spec = spec_of(RIDGE | {"encoder": {"kind": "sensors", "points": 10**6}})
    with pytest.raises(BanachError, match=r"approximator: fitting 'linear' .* GiB of memory"):
        build(spec, Sampling(10**6, MESH, MESH))


def test_far_more_sensors_than_points_are_refused():
    pairs = pairs_in_units()
    spec = spec_of(RIDGE | {"encoder": {"kind": "sensors", "points": 10**5}}, channels=2)
    with pytest.raises(BanachError, match=r"encoder\.points: 100,000 sensors are past the limit"):
        fit(build(spec, sampling_of(pairs)), pairs)


def test_a_sample_too_large_for_the_memory_is_refused_before_it_is_traced():
    spec = spec_of(TINY_FNO, hardware={"memory_gib": 2})
    huge = Grid.of(MESH.domain, 2**26)
    with pytest.raises(BanachError, match="one sample of 67,108,864 points needs about"):
        build(spec, Sampling(10, huge, huge))
    operator = build(spec, Sampling(10, MESH, MESH))
    with pytest.raises(BanachError, match="one sample of 67,108,864 points needs about"):
        apply_to_all(operator, Functions(np.zeros((1, 1, 16)), MESH), huge)


def test_fits_run_with_one_blas_thread():
    seen = []

    class Watching(banach.ApproximatorModule):
        def fit(self, latents):
            pools = threadpoolctl.threadpool_info()
            seen.extend(pool["num_threads"] for pool in pools if pool["user_api"] == "blas")
            return self

        def __call__(self, encoded):
            return encoded

    pairs = pairs_in_units()
    operator = build(spec_of(RIDGE, channels=2), sampling_of(pairs))
    with threadpoolctl.threadpool_limits(2):
        fit(eqx.tree_at(lambda each: each.approximator, operator, Watching()), pairs)
    assert set(seen) == {1}
