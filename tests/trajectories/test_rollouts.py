"""Rollouts from a user's start: against the true recurrence, with their times and refusals."""

from importlib import import_module

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import banach
from banach import BanachError, BlowUpError
from driven_waves import DATA, EXACT, STEP, driven_waves, known_until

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


def test_a_long_rollout_goes_in_chunks(model, monkeypatch):
    monkeypatch.setattr(import_module("banach.operator.rollout"), "_MOST_CHUNK_STEPS", 3)
    assert_true(model.rollout(known_until(FUTURE, 3), 10).u)


@pytest.mark.parametrize(
    ("start", "options", "message"),
    [
        (START.assign_coords(time=2 * START.time), {}, f"steps of {STEP} s, .* are 1 apart"),
        (START.isel(time=[2]), {}, "at least 2 successive states to start from, found 1"),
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
