"""Saving from Python: edits, crashes, moved folders and double precision."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import xarray as xr

import banach
from banach.model.locking import locked
from support import CIRCLE, RIDGE, circle, heat_pairs, relative, write_problem

X = circle(16)
NEW = heat_pairs(3, X, seed=1)
NETWORK = RIDGE | {
    "approximator": {"kind": "mlp", "width": 8, "layers": 1},
    "training": {"epochs": 2, "optimizer": "adamw"},
}


@pytest.fixture(scope="module")
def model():
    return banach.train({"input": CIRCLE, **NETWORK}, data=heat_pairs(80, X), quiet=True)


@pytest.fixture(scope="module")
def edited(model):
    weights, rest = eqx.partition(model, model.trainable)

    def loss(weights):
        return jnp.mean((jax.vmap(eqx.combine(weights, rest))(NEW[0]) - NEW[1]) ** 2)

    optimizer = optax.sgd(0.01)
    updates, _ = optimizer.update(jax.jit(jax.grad(loss))(weights), optimizer.init(weights))
    return eqx.apply_updates(model, updates)


def test_a_saved_model_is_the_same_model(model, tmp_path):
    model.save(tmp_path / "a" / "b")
    first, second = banach.load(tmp_path / "a" / "b"), banach.load(tmp_path / "a" / "b")
    assert jax.tree.structure(first) == jax.tree.structure(second) == jax.tree.structure(model)
    np.testing.assert_array_equal(first.predict(NEW[0]), model.predict(NEW[0]))
    np.testing.assert_array_equal(first.interval(), model.interval())
    assert [epoch.loss for epoch in first.history] == [epoch.loss for epoch in model.history] != []


def test_optax_changes_only_the_trainable_arrays(model, edited):
    assert relative(edited.predict(NEW[0]), NEW[1]) < relative(model.predict(NEW[0]), NEW[1])
    assert eqx.tree_equal((edited.encoder, edited.decoder), (model.encoder, model.decoder))


def test_an_edited_model_is_saved_without_intervals_until_it_is_calibrated(model, edited, tmp_path):
    edited.save(tmp_path)
    np.testing.assert_array_equal(banach.load(tmp_path).predict(NEW[0]), edited.predict(NEW[0]))
    for each in (edited, banach.load(tmp_path)):
        with pytest.raises(banach.BanachError, match=r"(?s)edited after.*calibrate"):
            each.interval()

    def tripled(array):
        return 3 * array

    worse = eqx.tree_at(lambda m: m.approximator, model, jax.tree.map(tripled, model.approximator))
    worse.calibrate().save(tmp_path, overwrite=True)
    assert banach.load(tmp_path).interval() > 1.5 * model.interval()


def test_an_edit_that_would_not_load_is_refused(model, tmp_path):
    def widened(array):
        return jnp.concatenate([array, array])

    for stage in (jax.tree.map(widened, model.approximator), eqx.nn.Identity()):
        with pytest.raises(banach.BanachError, match=r"would not load.*approximator"):
            eqx.tree_at(lambda m: m.approximator, model, stage).save(tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_saving_replaces_a_model_only_when_asked_and_not_while_it_trains(model, edited, tmp_path):
    model.save(tmp_path)
    for name in ("model.onnx", "checkpoint.safetensors", "notes.txt"):
        (tmp_path / name).touch()
    with pytest.raises(banach.BanachError, match="overwrite=True"):
        edited.save(tmp_path)
    with locked(tmp_path), ThreadPoolExecutor() as pool:
        assert "another run" in str(pool.submit(edited.save, tmp_path, True).exception())
    assert banach.load(tmp_path).interval() > 0

    edited.save(tmp_path, overwrite=True)
    assert {file.name for file in tmp_path.glob("[!.]*")} == {
        "history.csv",
        "manifest.json",
        "notes.txt",
        "resolved-spec.json",
        "training-set.safetensors",
        "weights.safetensors",
    }


def test_a_crash_at_any_step_of_saving_leaves_the_old_model_or_the_new(model, edited, tmp_path):
    rename, outcomes = Path.replace, []
    for steps in range(12):
        model.save(tmp_path, overwrite=True)
        allowed = iter(range(steps))

        def rename_or_crash(path, target, allowed=allowed):
            if next(allowed, None) is None:
                raise KeyboardInterrupt
            return rename(path, target)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Path, "replace", rename_or_crash)
            with suppress(KeyboardInterrupt):
                edited.save(tmp_path, overwrite=True)
        found = banach.load(tmp_path).operator
        outcomes.append(
            [bool(eqx.tree_equal(found, m.operator)) for m in (model, edited)].index(True)
        )
    assert outcomes == [0] * 6 + [1] * 6


def test_a_model_finds_its_data_after_a_move_or_says_what_to_set(cli, tmp_path):
    (tmp_path / "old").mkdir()
    before = banach.train(write_problem(tmp_path / "old"), tmp_path / "old/model").evaluate()
    alone = shutil.copytree(tmp_path / "old/model", tmp_path / "elsewhere/model")
    assert banach.evaluate(alone) == before

    project = (tmp_path / "old").rename(tmp_path / "new")
    assert banach.evaluate(project / "model") == before
    assert "--set data.input.file=.../pairs.npz" in cli("evaluate", alone, status=2).stderr
    found = [f"data.{side}.file={project / 'pairs.npz'}" for side in ("input", "output")]
    assert banach.evaluate(alone, found) == before


@pytest.mark.parametrize(
    ("override", "cause"),
    [("approximator.width=3", "only data and hardware"), ("data.test=2", "data.test")],
)
def test_overrides_of_a_saved_model_are_checked(model, tmp_path, override, cause):
    model.save(tmp_path)
    with pytest.raises(banach.BanachError, match=cause):
        banach.load(tmp_path, [override])


@pytest.mark.parametrize("is_scattered", [False, True], ids=["stretched grid", "cloud"])
def test_uneven_points_and_their_weights_are_saved(tmp_path, is_scattered):
    x, axis = np.linspace(0, 1, 30) ** 2, "point" if is_scattered else "x"
    slopes = np.random.default_rng(0).standard_normal((12, 2))
    inputs = xr.DataArray(slopes[:, :1] + slopes[:, 1:] * x, {"x": (axis, x)}, ("sample", axis))
    spec = {"input": {"domain": {"x": [0, 1]}}, "output": {"domain": {}}, **RIDGE}
    trained = banach.train(spec, tmp_path, data=(inputs, slopes @ [1, 0.5]), quiet=True)
    model = banach.load(tmp_path)
    assert model.sampling == trained.sampling
    assert np.sum(model.sampling.input.weights * x) == pytest.approx(0.5, abs=1e-3)
    assert model(2 + x) == pytest.approx(2.5, rel=1e-4)
    if is_scattered:
        moved = jax.jit(lambda points: model(2 + x[::-1], input_points=points))(x[::-1])
        assert moved == pytest.approx(2.5, rel=1e-4)


@pytest.fixture(scope="module")
def double(tmp_path_factory):
    folder = tmp_path_factory.mktemp("double")
    spec = {"input": CIRCLE, **RIDGE, "hardware": {"precision": "float64"}}
    banach.train(spec, folder, data=heat_pairs(80, X), quiet=True)
    return folder


@pytest.mark.parametrize("is_on", [False, True], ids=["64-bit mode off", "on"])
def test_a_float64_model_works_in_either_mode_and_changes_neither(double, is_on):
    (inputs, outputs), tolerance = NEW, 1e-12 if is_on else 2e-7
    with jax.enable_x64(is_on):
        model = banach.load(double)
        assert relative(model.predict(inputs), outputs) < 1e-12
        assert relative(model(inputs[0]), outputs[0]) < 1e-12
        assert relative(jax.jit(jax.vmap(model))(inputs), outputs) < tolerance
        # Heat flow damps the wave cos x by exp(−0.1).
        gradient = jax.grad(lambda values: model(values, points=[0.0])[0])(inputs[0])
        assert np.dot(gradient, np.cos(X)) == pytest.approx(np.exp(-0.1), rel=tolerance)
        _, change = jax.jvp(model, [jnp.asarray(inputs[0])], [jnp.asarray(inputs[1])])
        assert relative(change, outputs[1]) < tolerance
        assert jax.config.jax_enable_x64 is is_on
    assert not jax.config.jax_enable_x64


def test_intervals_from_float64_do_not_pass_to_float32(double):
    assert banach.load(double).interval() < 1e-12
    with pytest.raises(banach.BanachError, match="calibrated in float64"):
        banach.load(double, ["hardware.precision=float32"]).interval()


def test_jit_is_refused_where_float32_would_round_the_input_away():
    inputs, outputs = heat_pairs(20, X)
    model = banach.train({"input": CIRCLE, **RIDGE}, data=(1e7 + inputs, outputs), quiet=True)
    assert relative(model(1e7 + NEW[0][0]), NEW[1][0]) < 1e-6
    with pytest.raises(banach.BanachError, match="jax_enable_x64"):
        jax.jit(model)(1e7 + NEW[0][0])
