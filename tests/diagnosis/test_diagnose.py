import json

import numpy as np
import pytest

import banach
from banach.model.building import sites
from banach.model.diagnosis.geometry import Spectrum, intrinsic_dimension
from banach_plugins.measures.settings import Manifold
from support import TINY_FNO, circle, heat_pairs, write_problem

SOUND = [
    "data.resolution=64",
    "data.samples=400",
    "encoder.components=16",
    "decoder.components=24",
    "approximator={kind: mlp, width: 32, layers: 2}",
    "training={epochs: 60, augment: false, learning_rate: 0.01}",
]
PLANTED = {
    "encoder": (["encoder.components=3"], "encoder.components=6"),
    "decoder": (["decoder.components=3"], "decoder.components=6"),
    "approximator": (["approximator.width=3"], "approximator.width=6"),
    "samples": (["data.samples=30", "training.epochs=400"], "data.samples=120"),
    "noise": (["data.output_noise=0.2"], "data.samples=1600"),
}


@pytest.mark.slow
@pytest.mark.parametrize("cause", PLANTED)
def test_the_planted_cause_is_named(cli, tmp_path, cause):
    overrides, next_step = PLANTED[cause]
    banach.train(banach.load_spec("pca-net", SOUND + overrides), tmp_path)
    found = json.loads(cli("diagnose", tmp_path, "--json").stdout)
    assert (found["bottleneck"], found["next_step"]) == (cause, next_step)
    assert "calibration" in found["measured_on"]
    if cause == "samples":
        assert "not the data" in cli("diagnose", tmp_path, "--set=data.seed=1", status=2).stderr


@pytest.mark.slow
def test_a_learned_basis_that_is_too_small_is_found(tmp_path):
    stages = {"approximator": {"kind": "mlp", "width": 16, "layers": 1}}
    stages["decoder"] = {"kind": "trunk", "terms": 2, "width": 8, "layers": 1}
    spec = write_problem(tmp_path, *heat_pairs(200, circle(32)), training={"epochs": 60}, **stages)
    banach.train(spec, tmp_path / "model")
    assert banach.diagnose(tmp_path / "model").next_step == "decoder.terms=4"


@pytest.mark.slow
def test_an_fno_has_undefined_parts_and_is_counted_with_its_grid(cli, tmp_path):
    spec = write_problem(tmp_path, training={"epochs": 1}, **TINY_FNO)
    banach.train(spec, tmp_path / "model")
    text = cli("diagnose", tmp_path / "model").stdout
    assert text.count("not defined") == 2
    assert all(words in text for words in ("Bottleneck: approximator", "8 test pairs"))
    assert "--set" not in text
    # Lift; two layers of a matrix and four complex ones; the projection's two layers.
    size = (3 + 1) * 6 + 2 * (7 * 6 + 4 * 2 * 6 * 6) + 7 * 8 + 9
    expected = {"size": size, "depth": 5, "grid_points": 32}
    for command in (("diagnose", tmp_path / "model"), ("compile", spec)):
        assert json.loads(cli(*command, "--json").stdout)["complexity"] == expected


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (["approximator=exact-flow", "encoder.points=32"], ("decoder", "encoder.points=64")),
        pytest.param(
            ["approximator.width=8", "training={epochs: 3, objective: {lbfgs_steps: 0}}"],
            ("approximator", "approximator.width=16"),
            marks=pytest.mark.slow,
        ),
    ],
)
@pytest.mark.slow
def test_hj_net_is_split_into_flow_and_reconstruction(tmp_path, overrides, expected):
    small = ["data.samples=20", "data.resolution=16", "encoder.points=64"]
    banach.train(banach.load_spec("pendulum", small + overrides), tmp_path)
    found = banach.diagnose(tmp_path)
    assert [part.name for part in found.parts] == ["flow error", "reconstruction error"]
    assert (found.bottleneck, found.next_step) == expected
    assert max(part.error for part in found.parts) == pytest.approx(found.error, rel=0.05)


@pytest.mark.parametrize("dimension", [2, 4, 8])
def test_the_intrinsic_dimension_of_curved_and_flat_sets(dimension):
    rng = np.random.default_rng(0)
    bent = np.array([Manifold(dimension=dimension).coefficients(rng) for _ in range(900)])
    assert np.linalg.matrix_rank(bent) > 2 * dimension
    normal = rng.standard_normal((900, dimension + 1))
    sphere = normal / np.linalg.norm(normal, axis=1, keepdims=True)
    for points in (bent, sphere, normal[:, 1:], rng.random((900, dimension))):
        embedded = points @ np.linalg.qr(rng.standard_normal((60, points.shape[1])))[0].T
        assert intrinsic_dimension(embedded) == pytest.approx(dimension, abs=0.7)
    assert intrinsic_dimension(np.repeat(bent[:5], 100, axis=0)) is None


def test_the_decay_of_a_spectrum():
    rows = np.random.default_rng(0).standard_normal((2000, 50)) * np.arange(1, 51) ** -1.5
    assert Spectrum.of(rows).decay == pytest.approx(1.5, abs=0.05)


def test_an_fno_of_scalars_is_enlarged_by_the_grid_that_it_works_on():
    x, numbers = np.linspace(0, 1, 32), np.random.default_rng(0).random((12, 2))
    spaces = {"input": {"domain": {}, "channels": 2}, "output": {"domain": {"x": [0, 1]}}}
    spec = TINY_FNO | spaces | {"training": {"epochs": 1}}
    model = banach.train(spec, data=(numbers, numbers[:, :1] * x + numbers[:, 1:]), quiet=True)
    site = sites(model.spec, model.operator.sampling)["approximator"]
    assert model.spec.approximator.enlargements(site) == ["approximator.modes=6"]
