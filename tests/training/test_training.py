import csv
import json
import os
import signal
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import safetensors.numpy

import banach
from banach.operator.trees import arrays_by_path
from banach.training.preparation import prepare
from banach.training.schedule import Budget, keep_average, kept_average, scale_by_progress
from banach_plugins.training.losses.settings import H1
from support import TINY_FNO, Interrupt, circle, grid, heat_pairs, relative, write_problem

TRAINING = {"epochs": 150, "batch_size": 8, "learning_rate": 0.02, "checkpoint_seconds": 0.05}
KILLED_AT_EPOCH_100 = """
import os, signal, sys
import banach

class Kill(banach.Callback):
    def on_epoch(self, epoch):
        if epoch.epoch == 100:
            os.kill(os.getpid(), signal.SIGKILL)

banach.train(sys.argv[1], sys.argv[2], overrides=sys.argv[3:], observers=[Kill()], resume=True)
"""


def weights(folder):
    return safetensors.numpy.load_file(folder / "weights.safetensors")


def history(folder):
    return list(csv.DictReader((folder / "history.csv").read_text().splitlines()))


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    spec = write_problem(folder, data={"symmetries": ["shift"]}, training=TRAINING, **TINY_FNO)
    banach.train(spec, folder / "model")
    return spec, folder / "model"


def test_an_fno_learns_heat_flow_at_resolutions_that_it_never_saw(unbroken):
    operator = banach.load(unbroken[1])
    for points in (32, 77):
        inputs, outputs = heat_pairs(10, circle(points), seed=1)
        assert relative(operator.predict(inputs), outputs) < 0.02


def test_the_epoch_with_the_least_validation_error_is_saved(unbroken):
    splits = prepare(banach.load_spec(unbroken[0])).splits
    inputs, truth = splits.validation.inputs.values[:, 0], splits.validation.outputs.values[:, 0]
    squares = np.mean((banach.load(unbroken[1]).predict(inputs) - truth) ** 2, axis=1)
    floor = 0.03 * splits.training.outputs.values.std()
    least = min(float(row["validation_error"]) for row in history(unbroken[1]))
    assert np.sqrt(squares / (truth.var(axis=1) + floor**2)).mean() == pytest.approx(least, 1e-3)


def test_one_step_for_each_dispatch_gives_the_same_weights_and_no_file(
    unbroken, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    model = banach.train(unbroken[0], overrides=["training.checkpoint_seconds=1e-9"])
    np.testing.assert_equal(jax.device_get(arrays_by_path(model.operator)), weights(unbroken[1]))
    losses = [float(row["loss"]) for row in history(unbroken[1])]
    assert [epoch.loss for epoch in model.metadata.history] == losses
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.slow
def test_a_run_that_is_interrupted_and_then_killed_resumes_to_the_same_weights(
    cli, unbroken, tmp_path
):
    spec, expected = unbroken
    often = ["training.checkpoint_seconds=0.01"]
    with pytest.raises(KeyboardInterrupt):
        banach.train(spec, tmp_path, overrides=often, observers=[Interrupt(at=30)])
    assert not banach.load(tmp_path).metadata.finished
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_EPOCH_100, spec, tmp_path, *often])
    assert killed.returncode == -signal.SIGKILL
    assert 0 < len(history(tmp_path)) < 100

    other = cli("train", spec, "--out", tmp_path, "--resume", "--set=training.seed=1", status=2)
    assert "training.seed was 0, and is now 1" in other.stderr
    cli("train", spec, "--out", tmp_path, "--resume")
    np.testing.assert_equal(weights(tmp_path), weights(expected))
    assert [row["loss"] for row in history(tmp_path)] == [row["loss"] for row in history(expected)]


def test_divergence_stops_the_run_and_keeps_finite_weights(cli, unbroken, tmp_path):
    result = cli(
        "train", unbroken[0], "--out", tmp_path, "--set=training.learning_rate=1e6", status=2
    )
    assert "diverged" in result.stderr
    assert (tmp_path / "checkpoint.safetensors").exists()
    assert np.isfinite(banach.load(tmp_path).predict(np.sin(circle(32)))).all()


@pytest.mark.parametrize("zeroed", [slice(None), slice(None, None, 2)], ids=["all", "some"])
def test_targets_that_are_zero_give_no_nan(cli, tmp_path, zeroed):
    inputs, outputs = heat_pairs(20, circle(16))
    outputs[zeroed] = 0
    spec = write_problem(
        tmp_path, inputs, outputs, training={"epochs": 2, "loss": "h1"}, **TINY_FNO
    )
    score = json.loads(cli("train", spec, "--out", tmp_path / "model", "--json").stdout)
    assert np.isfinite([score["relative_l2"], float(history(tmp_path / "model")[-1]["loss"])]).all()


def test_soap_trains_pca_net_and_weight_decay_leaves_the_basis_alone(tmp_path):
    optimizer = {"kind": "soap", "weight_decay": 0.01}
    network = {"kind": "mlp", "width": 16, "layers": 1}
    training = {"optimizer": optimizer, "epochs": 400, "learning_rate": 0.02}
    operator = banach.train(
        write_problem(tmp_path, approximator=network, training=training), tmp_path / "m"
    )
    assert banach.evaluate(tmp_path / "m").relative_l2 < 0.1
    components = operator.decoder.basis.components.value[:6, 0]
    np.testing.assert_allclose(components @ components.T / 32, np.eye(6), atol=1e-5)


def test_a_time_budget_ends_the_run_and_completes_the_schedule(tmp_path):
    spec = write_problem(tmp_path, approximator="mlp", training={"minutes": 1e-4})
    banach.train(spec, tmp_path / "model")
    assert len(history(tmp_path / "model")) < 100  # of 5000 without the budget
    # An earlier phase took the first 10 s, and 4 s of this one brought it to 0.4.
    ahead = Budget(seconds=20).ahead(50, step=4, progress=0.4, seconds=14, seconds_per_step=1.001)
    np.testing.assert_allclose(ahead, np.linspace(0.4, 1, 7), atol=1e-3)


def test_python_and_the_command_line_check_overrides_alike(unbroken):
    spec = banach.load_spec(unbroken[0])
    for wrong in ({"epochs": -1}, {"epoch": 3}, {"loss": {"kind": "l2", "weights": {"p": 2}}}):
        ((key, value),) = wrong.items()
        with pytest.raises(banach.SpecError, match=f"training.{key}"):
            spec.with_training(**wrong)
        with pytest.raises(banach.SpecError, match=f"training.{key}"):
            banach.train(spec, overrides=[f"training.{key}={json.dumps(value)}"])


@pytest.mark.parametrize("periodic", [True, False])
def test_the_h1_norm_of_a_wave(periodic):
    mesh = grid(200, 150, periodic=periodic)
    x, y = 2 * np.pi * mesh.coordinates
    norm = H1().squared_norm(banach.Sampled(jnp.asarray(np.sin(x) * np.cos(2 * y))[None], mesh))
    assert norm == pytest.approx((1 + 5 * 4 * np.pi**2) / 4, rel=1e-3)


def test_the_h1_norm_uses_a_stretched_grid_s_own_spacing():
    fractions = np.linspace(0, 1, 200) ** 2
    mesh = banach.Grid(grid(200).domain, (200,), (tuple(fractions),))
    norm = H1().squared_norm(banach.Sampled(jnp.sin(np.pi * jnp.asarray(fractions))[None], mesh))
    assert norm == pytest.approx((1 + np.pi**2) / 2, rel=1e-3)


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        ("cosine", [0.51, 1, 0.5, 0.0603, 0]),
        ("linear", [0.51, 1, 0.5, 0.158, 0]),
        ("exponential", [0.51, 1, 0.1118, 0.0127, 0]),
        ("plateau", [0.51, 1, 1, 0.5, 0]),
        ("constant", [0.51, 1, 1, 1, 1]),
    ],
)
def test_each_schedule(schedule, rates):
    update = scale_by_progress(schedule).update
    found = [update(1.0, (), progress=each)[0] for each in (0.025, 0.05, 0.525, 0.85, 1.0)]
    np.testing.assert_allclose(found, rates, atol=1e-3)


def test_the_average_trails_a_steady_drift_by_its_window():
    averaging, weight = keep_average(0.05), jnp.zeros(())
    state = averaging.init(weight)
    for progress in np.linspace(0, 1, 501)[1:]:
        state = averaging.update(0.002, state, weight, progress=progress)[1]
        weight += 0.002
    assert kept_average(state) == pytest.approx(1 - 0.05, abs=0.003)


@pytest.mark.slow
def test_averaging_saves_a_better_model_than_a_constant_rate_leaves(tmp_path):
    training = {"schedule": "constant", "optimizer": "adamw", "epochs": 300, "batch_size": 4}
    spec = write_problem(
        tmp_path,
        approximator={"kind": "mlp", "width": 16, "layers": 1},
        training=training | {"learning_rate": 0.03, "validation": 0},
    )
    for window in (0, 0.05):
        banach.train(
            banach.load_spec(spec, [f"training.averaging={window}"]), tmp_path / str(window)
        )
    assert (
        banach.evaluate(tmp_path / "0.05").relative_l2
        < 0.7 * banach.evaluate(tmp_path / "0").relative_l2
    )
