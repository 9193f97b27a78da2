import jax
import jax.numpy as jnp
import numpy as np
import pytest

import banach
from banach.model.datasets import training_pairs
from banach.training.preparation import prepare
from banach_plugins.measures.series import sample
from banach_plugins.measures.settings import Hypercube
from banach_plugins.sources.functionals.settings import HardFunctional, LipschitzFunctional
from support import circle, grid, heat_pairs, write_problem


@pytest.mark.parametrize("mesh", [grid(64, periodic=True), grid(20, 24)], ids=["circle", "square"])
def test_the_measures_basis_is_orthonormal_with_mean_zero(mesh):
    basis = np.array([np.ones(mesh.shape), *(sample(unit, mesh) for unit in np.eye(31))])
    rows = (basis * np.sqrt(mesh.weights)).reshape(32, -1)
    np.testing.assert_allclose(rows @ rows.T, np.eye(32), atol=1e-12)


def test_burgers_starts_from_a_point_of_the_hypercube():
    overrides = ["data.initial={kind: hypercube, decay: 2, terms: 9}", "data.samples=200"]
    spec = banach.load_spec("kernel", [*overrides, "data.resolution=32"])
    series = np.fft.rfft(training_pairs(spec).inputs.values[:, 0], norm="forward")[:, 1:6] * 2**0.5
    unit = np.stack([series.real, -series.imag], -1).reshape(200, -1)[:, :9] * np.arange(1, 10) ** 2
    assert (
        (unit.min(0) > 0) & (unit.min(0) < 0.05) & (unit.max(0) > 0.95) & (unit.max(0) < 1)
    ).all()
    assert spec.problem.symmetries == ()


@pytest.mark.parametrize("smoothness", [1, 2])
def test_each_block_of_the_hard_functional_has_its_weight_and_its_smoothness(smoothness):
    source = HardFunctional(inputs=Hypercube(decay=1.2, terms=15), smoothness=smoothness)

    def functional(point):
        return source.value(point * source.inputs.sides())

    for size in (1, 2, 4, 8):
        point = np.zeros(15)
        point[size - 1 : 2 * size - 1] = 0.25  # the top of a bump
        assert abs(functional(point) - 2) == pytest.approx(size ** (-2.3 * smoothness))
    near, nearer = (abs(functional(np.eye(15)[0] * (0.5 + h)) - 2) for h in (2e-4, 1e-4))
    assert np.log2(near / nearer) == pytest.approx(smoothness + 1, abs=0.01)
    corners = np.indices([2] * 4).reshape(4, -1).T / 2 + 0.25
    assert {np.sign(functional(np.r_[0, 0, 0, c, np.zeros(8)]) - 2) for c in corners} == {-1, 1}


def test_noise_has_its_size_whether_streamed_or_not_and_spares_the_test_set(tmp_path):
    path = write_problem(tmp_path, *heat_pairs(200, circle(32)))
    plain, noisy, streamed = (
        banach.load_spec(path, [f"data.output_noise={level}", f"data.stream={stream}"])
        for level, stream in ((0, False), (0.3, False), (0.3, True))
    )
    clean, loaded = training_pairs(plain), training_pairs(noisy)
    noise = loaded.outputs.values - clean.outputs.values
    assert noise.std() == pytest.approx(0.3 * np.sqrt(np.mean(clean.outputs.values**2)), rel=0.03)
    np.testing.assert_allclose(
        training_pairs(streamed).outputs[7:9].loaded().values, loaded.outputs.values[7:9]
    )
    np.testing.assert_equal(loaded.fingerprints, clean.fingerprints)  # so leaks still show
    tests = (spec.data.test_pairs(spec.problem, None).outputs.values for spec in (plain, noisy))
    np.testing.assert_equal(*tests)


def test_the_bases_are_fitted_on_one_half_and_the_network_on_the_other(tmp_path):
    spec = banach.load_spec(write_problem(tmp_path, training={"fit_share": 0.5}))
    splits, operator = prepare(spec).splits, banach.train(spec, tmp_path / "model")
    assert (len(splits.fitting), len(splits.training), len(set(splits.seen))) == (16, 16, 32)
    mean = operator.decoder(jnp.zeros(8), operator.operator.sampling.output).values
    np.testing.assert_allclose(mean, splits.fitting.outputs.values.mean(0), atol=1e-5)


def test_a_larger_generated_set_begins_with_the_smaller_one(tmp_path, monkeypatch):
    def inputs(count, cache):
        monkeypatch.setenv("BANACH_CACHE", str(tmp_path / cache))
        return training_pairs(banach.load_spec("hard-functional", [f"data.samples={count}"])).inputs

    whole = inputs(9, "at once").values
    for count in (4, 9, 6):
        np.testing.assert_equal(inputs(count, "in steps").values, whole[:count])


def test_bounded_relu_follows_the_depth_width_rule_and_its_bound():
    network = prepare(banach.load_spec("theory", ["data.test_samples=1"])).operator.approximator
    # ⌈950^(1/3)⌉ = 10, so p̃ = 5 and the width is ⌈8 × 5 ln 6⌉.
    shapes = [layer.weight.shape for layer in network.networks.layers]
    assert shapes == [(1, 72, 32), (1, 72, 72), (1, 72, 72), (1, 1, 72)]
    assert abs(network(1e6 * jnp.ones(32))) == pytest.approx(5)


def test_the_lipschitz_functional_is_no_smoother_than_that():
    source, points = LipschitzFunctional(), np.random.default_rng(0).standard_normal((400, 6))

    def bend(step):
        values = [[source.value(p + k * step * np.eye(6)[0]) for k in (-1, 0, 1)] for p in points]
        return np.std(np.diff(values, 2))

    assert np.log2(bend(0.1) / bend(0.025)) / 2 == pytest.approx(1, abs=0.15)  # 2 if it were smooth


def test_each_output_of_a_multi_index_model_reads_only_its_own_directions(tmp_path):
    spec = write_problem(tmp_path, approximator={"kind": "multi-index", "indices": 2})
    network = prepare(banach.load_spec(spec)).operator.approximator
    points = jax.random.normal(jax.random.key(0), (20, 8))
    gradients = jax.vmap(jax.jacfwd(network), out_axes=1)(points)
    assert np.linalg.matrix_rank(gradients, rtol=1e-4).tolist() == [2] * 8
    assert np.linalg.matrix_rank(gradients.reshape(-1, 8)) == 8
