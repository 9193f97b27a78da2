"""Rollouts from a user's start: against the true recurrence, with their times and refusals."""

from importlib import import_module
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from driven_waves import DATA, EXACT, STEP, driven_waves, known_until

import banach
from banach import BanachError, BlowUpError
from banach.io import read_array

FUTURE = driven_waves(2, 13, seed=1)
START = FUTURE[["u", "gravity", "load"]].isel(time=slice(3))
TRUTH = FUTURE.u.isel(time=slice(3, None))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("waves")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        driven_waves(12, 12).to_netcdf("waves.nc")
        banach.train(EXACT | {"data": DATA}, "model", quiet=True)
    return folder / "model"


@pytest.fixture(scope="module")
def model(folder):
    return banach.load(folder)


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_true(found, expected=TRUTH):
    xr.testing.assert_allclose(found, expected, atol=1e-6)


def test_the_test_runs_are_rolled_out_with_all_that_is_known(model):
    by_step = model.evaluate().by_step
    assert len(by_step) == 10
    assert by_step[-1].relative_l2 < 1e-6


def test_a_file_holds_the_start_and_the_future_forcing(cli, folder):
    known_until(FUTURE, 3).to_netcdf("start.nc")
    cli("predict", folder, "--input", "start.nc", "--steps", 10, "--out", "future.nc")
    found = xr.load_dataset("future.nc", decode_timedelta=False).u
    assert_true(found)
    assert (found.units, found.time.units) == ("m", "s")
    result = cli("predict", folder, "--input", "start.nc", "--steps", 11, "--out", "a.nc", status=2)
    assert "the forcing has no value at the time 16.5" in result.output


def test_options_give_what_the_file_lacks_and_overrule_what_it_has(cli, folder):
    run = FUTURE.isel(run=1)
    START.isel(run=1).assign(gravity=0.0).drop_vars("load").to_netcdf("start.nc")
    run[["load"]].to_netcdf("load.nc")
    run.push.to_dataframe().to_csv("push.csv")
    command = ["predict", folder, "--input", "start.nc", "--steps", 10, "--out", "future.nc"]
    command += ["--static", "load.nc", "--forcing", "push.csv"]
    cli(*command, "--parameter", f"gravity={run.gravity.item()}")
    assert_true(xr.load_dataset("future.nc", decode_timedelta=False).u, TRUTH.isel(run=1))
    assert "did you mean 'gravity'" in cli(*command, "--parameter", "gravty=1", status=2).output


def test_plain_arrays_are_matched_by_position(model):
    known = {"parameters": FUTURE.gravity.values, "static": FUTURE["load"].values}
    found = model.rollout(START.u.values, 10, forcing=FUTURE.push.values, **known)
    np.testing.assert_allclose(found, TRUTH, atol=1e-6)
    one = {role: values[0] for role, values in known.items()}
    found = model.rollout(START.u.values[0], 10, forcing=FUTURE.push.values[0], **one)
    np.testing.assert_allclose(found, TRUTH[0], atol=1e-6)
    with pytest.raises(BanachError, match="expected 13 values of the forcing, found 12"):
        model.rollout(START.u.values, 10, forcing=FUTURE.push.values[:, 1:], **known)


def test_one_step_needs_no_steps(model):
    assert_true(model.predict(known_until(FUTURE, 3)).u, TRUTH.isel(time=0, drop=True))


@pytest.mark.parametrize("kind", ["dates", "minutes"])
def test_the_output_carries_times_of_the_starts_kind(model, kind):
    seconds = FUTURE.time.values
    times = ("time", seconds / 60, {"units": "min"})
    if kind == "dates":
        times = pd.Timestamp("2024-02-28 23:59:45") + pd.to_timedelta(seconds, "s")
    future = FUTURE.assign_coords(time=times)
    assert_true(model.rollout(known_until(future, 3), 10).u, future.u.isel(time=slice(3, None)))


def test_files_may_count_their_times_from_different_dates(cli, folder):
    dates = pd.Timestamp("2024-02-28 23:59:50") + pd.to_timedelta(FUTURE.time.values, "s")
    future = FUTURE.assign_coords(time=dates)
    for run, units in enumerate(["seconds since 2024-02-29", "minutes since 2024-02-28 23:00"]):
        start = future[["u", "gravity", "load"]].isel(run=run, time=slice(3))
        start.to_netcdf(f"start{run}.nc", encoding={"time": {"units": units, "dtype": float}})
    future.push.to_netcdf("push.nc")
    options = ["--forcing", "push.nc", "--steps", 10, "--out", "future.nc"]
    cli("predict", folder, "--input", "start*.nc", *options)
    found = xr.load_dataset("future.nc").u
    np.testing.assert_allclose(found, TRUTH, atol=1e-6)
    assert abs(found.time - dates[3:].values).max() < np.timedelta64(1, "ms")


def test_a_long_rollout_goes_in_chunks(model, monkeypatch):
    monkeypatch.setattr(import_module("banach.operator.rollout"), "_MOST_CHUNK_STEPS", 3)
    assert_true(model.rollout(known_until(FUTURE, 3), 10).u)


@pytest.mark.parametrize(
    ("start", "options", "message"),
    [
        (START.assign_coords(time=2 * START.time), {}, f"steps of {STEP} s, .* are 1 apart"),
        (START.isel(time=[2]), {}, "expected 2 successive states to start from, found 1"),
        (START.drop_vars("gravity"), {}, "the model also needs 'gravity'"),
        (START, {"time_step": 0.25}, "steps of one length"),
    ],
)
def test_a_start_that_the_model_cannot_go_on_from_is_refused(model, start, options, message):
    with pytest.raises(BanachError, match=message):
        model.rollout(start, 2, forcing=FUTURE.push, **options)


def test_a_blow_up_names_its_step_and_keeps_those_before(cli, folder, model):
    start = known_until(FUTURE, 3).copy(deep=True)
    start.push[1, 9] = 1e4  # it first acts on frame 9, which is step 7
    with pytest.raises(BlowUpError, match="at step 7 of sample 1: 'u' reaches") as raised:
        model.rollout(start, 10)
    assert_true(raised.value.result.u, TRUTH[:, :6])
    start.to_netcdf("start.nc")
    result = cli("predict", folder, "--input", "start.nc", "--steps", 10, "--out", "a.nc", status=2)
    assert "at step 7" in result.output
    assert_true(xr.load_dataset("a.nc", decode_timedelta=False).u, TRUTH[:, :6])


@pytest.mark.parametrize("suffix", [".nc", ".npy", ".h5", ".zarr"])
def test_a_run_larger_than_a_chunk_is_written_in_parts(cli, folder, monkeypatch, suffix):
    monkeypatch.setattr("banach.io.writing.CHUNK_BYTES", 400)
    known_until(FUTURE, 3).to_netcdf("start.nc")
    cli("predict", folder, "--input", "start.nc", "--steps", 10, "--out", f"a{suffix}")
    found = read_array(Path(f"a{suffix}"), None if suffix == ".npy" else "u")
    np.testing.assert_allclose(found, TRUTH, atol=1e-6)


def test_a_rollout_has_the_true_derivatives_in_its_start_and_its_parameters(model, float64):
    run = FUTURE.isel(run=0, time=slice(1, 7))
    known = {"static": run["load"].values, "forcing": run.push.values}

    def mean_after_four_steps(start, gravity):
        return model.rollout(start, 4, parameters={"gravity": gravity}, **known)[-1].mean()

    derive = jax.jit(jax.value_and_grad(mean_after_four_steps, (0, 1)))
    mean, (by_start, by_gravity) = derive(run.u.values[:2], run.gravity.item())
    # The mean follows m' = 1.2 m - 0.8 m_before + 0.1 gravity.
    step = np.array([[0, 1, 0], [-0.8, 1.2, 0.1], [0, 0, 1]])
    expected = np.linalg.matrix_power(step, 4)[1]
    assert mean == pytest.approx(run.u[-1].mean().item(), abs=1e-6)
    np.testing.assert_allclose([*by_start.sum(axis=1), by_gravity], expected, atol=1e-6)


@pytest.mark.slow
def test_an_exported_rollout_takes_the_later_forcing_as_further_channels(model):
    runtime = pytest.importorskip("onnxruntime")
    export = model.export("out", steps=3, input_type="float64")["onnx"]
    assert Path("out/rollout.mlirbc").is_file()
    assert export.input_channels[2:] == [
        *("back1_push", "push", "next_push", "load", "gravity", "step2_push", "step3_push")
    ]
    assert (export.output_axes, export.output_shape) == (("step", "x"), (3, 12))
    u, push = (list(FUTURE[key].transpose("time", ...).drop_vars("time")) for key in ("u", "push"))
    channels = [*u[:2], *push[:3], FUTURE["load"], FUTURE.gravity, *push[3:5]]
    batch = np.stack([each.transpose("run", "x") for each in xr.broadcast(*channels)], axis=-1)
    found = runtime.InferenceSession(export.file).run(None, {"input": batch})[0]
    np.testing.assert_allclose(found, FUTURE.u[:, 2:5], atol=1e-6)


@pytest.mark.parametrize("form", ["dataset", "dict", "ragged"])
def test_runs_may_be_given_in_python(form):
    waves = driven_waves(12, 12)
    data, start = waves, {"start": known_until(FUTURE, 3)}
    if form != "dataset":
        roles = {"parameters": "gravity", "static": "load", "forcing": "push"}
        data = {role: waves[name].values for role, name in roles.items()}
        data["states"] = waves.u.values
        start = {role: FUTURE[name].values for role, name in roles.items()}
        start["start"] = START.u.values
    if form == "ragged":
        data["states"] = [run[: 12 - index % 3] for index, run in enumerate(waves.u.values)]
    model = banach.train(EXACT | {"data": {"history": 2}}, data=data, quiet=True)
    model.save("model")
    found = banach.load("model").rollout(steps=10, **start)
    np.testing.assert_allclose(found.u if form == "dataset" else found, TRUTH, atol=1e-6)


def test_new_runs_are_scored_if_they_have_the_models_time_step(model):
    score = model.evaluate(FUTURE)
    assert (score.samples, score.relative_l2) == (22, pytest.approx(0, abs=1e-6))
    with pytest.raises(BanachError, match=r"steps of 0\.5, and these states are 1 apart"):
        model.evaluate(FUTURE.isel(time=slice(None, None, 2)))


@pytest.mark.slow
def test_the_stages_are_diagnosed_on_the_increments(model):
    diagnosis = model.diagnose()
    assert "increments" in diagnosis.measured_on
    assert max(part.ratio_to_mean or 0 for part in diagnosis.parts) < 1e-4


def test_a_forcing_is_never_written_over(cli, folder):
    START.to_netcdf("start.nc")
    FUTURE.push.to_netcdf("push.nc")
    options = ["--forcing", "push.nc", "--steps", 2, "--out", "push.nc"]
    cli("predict", folder, "--input", "start.nc", *options, status=2)
    xr.testing.assert_equal(xr.load_dataarray("push.nc", decode_timedelta=False), FUTURE.push)


@pytest.mark.slow
def test_a_thinned_model_takes_its_history_from_a_file_that_is_not():
    fine = driven_waves(12, 12)
    fine = fine.interp(time=np.arange(10, 15.6, STEP / 2))
    fine.to_netcdf("waves.nc")
    states = DATA["states"] | {"select": {"time": "::2"}}
    model = banach.train(EXACT | {"data": DATA | {"states": states}}, quiet=True)
    start = START.interp(time=np.arange(10, 11.1, STEP / 2))
    assert_true(model.rollout(start, 10, forcing=FUTURE.push).u)
    with pytest.raises(BanachError, match="unknown whether the start's states have been thinned"):
        model.rollout(start.drop_vars("time"), 10, forcing=FUTURE.push.values)


@pytest.mark.slow
def test_the_columns_of_a_table_may_be_given_one_by_one(cli):
    waves = driven_waves(12, 12)
    waves.to_netcdf("waves.nc")
    pd.DataFrame({"g": waves.gravity, "h": 2.0}).to_csv("runs.csv", index=False)
    table = {"file": "runs.csv", "columns": ["g", "h"]}
    banach.train(EXACT | {"data": DATA | {"parameters": table}}, "model", quiet=True)
    known_until(FUTURE, 3).isel(run=0).to_netcdf("start.nc")
    command = ["predict", "model", "--input", "start.nc", "--steps", 10, "--out", "a.npy"]
    command += ["--parameter", f"g={FUTURE.gravity[0].item()}"]
    assert "expected g, h together" in cli(*command, status=2).output
    cli(*command, "--parameter", "h=2")
    np.testing.assert_allclose(np.load("a.npy"), TRUTH[0], atol=1e-6)


def test_surplus_columns_of_parameters_are_refused():
    rng = np.random.default_rng(0)
    runs, parameters = rng.normal(size=(20, 6, 16)), {"nu": rng.random(20), "g": rng.random(20)}
    model = banach.train(EXACT, data={"states": runs, "parameters": parameters}, quiet=True)
    with pytest.raises(BanachError, match="each of nu, g, found 3 columns"):
        model.rollout(runs[:3, :1], 1, parameters=np.array([0.1, 0.2, 0.3]))
