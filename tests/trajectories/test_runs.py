"""Trajectories from files: what a step reads, runs of unequal length, splits and windows."""

from operator import itemgetter

import h5py
import jax
import numpy as np
import pandas as pd
import pytest
from driven_waves import DATA, EXACT, STEP, X, driven_waves

import banach
from banach import BanachError
from banach.data import Pairs
from banach.training import augment_window


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def runs_of(**data):
    spec = banach.load_spec(EXACT | {"data": DATA | data})
    return spec.data.trajectories(spec.problem)


def expected_input(waves, run, frame):
    """What a step reads whose history begins at a frame."""
    own = waves.isel(run=run)
    numbers = [*own.push[frame : frame + 3].values, np.nan, own.gravity.item()]
    channels = np.concatenate([own.u[frame : frame + 2], np.outer(numbers, np.ones_like(X))])
    channels[-2] = own["load"]
    return channels


def test_the_channels_of_a_step_are_counted_without_the_data():
    problem = banach.load_spec(
        EXACT | {"input": EXACT["input"] | {"channels": ["u"]}, "data": DATA}
    ).problem
    assert problem.output.channel_names == ("u",)
    assert problem.input.channel_names == (
        *("back1_u", "u", "back1_push", "push", "next_push", "load", "gravity"),
    )


@pytest.mark.parametrize("stream", [False, True])
def test_pairs_and_windows_hold_the_right_frames(stream, float64):
    waves = driven_waves(3, 7)
    waves.to_netcdf("waves.nc")
    runs = runs_of(stream=stream)
    assert (runs.is_streamed, runs.time_step, runs.steps.tolist()) == (stream, STEP, [5, 5, 5])
    pairs = Pairs.of(runs).loaded()
    np.testing.assert_array_equal(pairs.inputs.values[7], expected_input(waves, 1, 2))
    np.testing.assert_array_equal(pairs.outputs.values[7, 0], waves.u[1, 4])

    windows = runs.windows(3)
    assert len(windows) == 9
    assert len(windows.on_device().frames.start) == 3 * 7  # no frame is held twice
    for pool, row in (
        (windows.on_device(), 7),
        (windows[np.array([0, 7])].loaded().on_device(), 1),
    ):
        window = jax.tree.map(lambda batch: batch[0], pool.take(np.array([row])))
        np.testing.assert_array_equal(window.targets[:, 0], waves.u[2, 3:6])
        later = window.advanced(window.targets[:2])
        np.testing.assert_array_equal(later.input().values, expected_input(waves, 2, 3))


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("stored", ["files", "padded"])
def test_runs_may_differ_in_length(stored, stream):
    waves, lengths = driven_waves(3, 8), [5, 8, 4]
    if stored == "padded":
        for run, length in enumerate(lengths):
            waves.u[run, length:] = np.nan
        waves.to_netcdf("waves.nc")
        runs = runs_of(stream=stream)
    else:
        for run, length in enumerate(lengths):
            waves.isel(run=run, time=slice(length)).to_netcdf(f"run{run}.nc")
        files = {
            key: DATA[key] | {"file": "run*.nc"} for key in DATA if key not in ("kind", "history")
        }
        runs = runs_of(**files, stream=stream)
    assert runs.steps.tolist() == [3, 6, 2]
    pairs = Pairs.of(runs).loaded()
    np.testing.assert_array_equal(pairs.inputs.values[-1], expected_input(waves, 2, 1))


def test_a_gap_inside_a_run_is_refused():
    waves = driven_waves(3, 8)
    waves.u[1, 4] = waves.u[1, 7] = np.nan
    waves.to_netcdf("waves.nc")
    with pytest.raises(BanachError, match=r"frame 4 of run 1, counting from 0, holds NaN"):
        runs_of()


def test_a_table_is_joined_with_the_runs_by_name():
    waves = driven_waves(3, 4).assign_coords(run=["c", "a", "b"])
    waves.to_netcdf("waves.nc")
    table = pd.DataFrame({"case": ["a", "b", "c"], "g": [1.0, 2, 3], "other": 0, "h": [4.0, 5, 6]})
    table.to_csv("runs.csv", index=False)
    runs = runs_of(parameters={"file": "runs.csv", "columns": ["h", "g"]})
    assert runs.cases.tolist() == ["a", "b", "c"]
    np.testing.assert_array_equal(runs.constants.values[:, 1:, 0], table[["h", "g"]])
    np.testing.assert_array_equal(runs.run(0).values[:, 0], waves.u.sel(run="a"))
    with pytest.raises(BanachError, match=r"parameters.0: expected 1 channel"):
        runs_of(parameters={"file": "runs.csv"})


def test_a_forcing_is_matched_by_its_times_and_may_hold_for_all_runs():
    driven_waves(2, 9).to_netcdf("waves.nc")
    times = np.arange(8, 16, 0.25)
    pd.DataFrame({"time": times, "push": times**2}).to_csv("push.csv", index=False)
    states = DATA["states"] | {"select": {"time": "1::2"}}
    runs = runs_of(states=states, forcing={"file": "push.csv", "key": "push"})
    expected = np.array([10.5, 11.5, 12.5, 13.5]) ** 2
    np.testing.assert_array_equal(runs.forcing.read(np.arange(4))[:, :, 0, 0], [expected] * 2)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"parameters": {"file": "waves.nc", "key": "push"}, "forcing": []}, "never change"),
        ({"parameters": {"file": "two.npy"}}, "each of the 3 runs, or one for all, found 2"),
        ({"forcing": {"file": "two.npy"}}, "a value for each of the 5 states of run 0"),
        ({"static": DATA["static"] | {"select": {"x": "::2"}}}, "at the states' own points"),
        ({"history": 5}, "expected more than 5 frame"),
    ],
)
def test_what_does_not_belong_with_the_runs_is_refused(data, message):
    driven_waves(3, 5).to_netcdf("waves.nc")
    np.save("two.npy", [1.0, 2.0])
    with pytest.raises(BanachError, match=message):
        runs_of(**data)


def test_a_split_by_time_shares_no_frame():
    driven_waves(1, 60).to_netcdf("waves.nc")
    spec = banach.load_spec(EXACT | {"data": DATA | {"history": 4}})
    training = spec.data.training_pairs(spec.problem)
    parts = [*training.split(0.2, seed=0), spec.data.test_pairs(spec.problem, None)]
    frames = [set(part.trajectories.run(0).summary.digest) for part in parts]
    assert all(len(part.trajectories) == 1 for part in parts)
    assert sum(map(len, frames)) == len(set.union(*frames)) == 60


def test_a_symmetry_moves_a_whole_window_and_keeps_the_sign_of_coefficients(float64):
    driven_waves(2, 7).to_netcdf("waves.nc")
    spec = banach.load_spec(EXACT | {"data": DATA | {"symmetries": ["shift", "negate"]}})
    batch = spec.data.trajectories(spec.problem).windows(3).on_device().take(np.array([1]))
    window = jax.tree.map(lambda array: array[0], batch)
    keys = jax.random.split(jax.random.key(0), 8)
    moved = jax.vmap(lambda key: augment_window(spec.problem, spec.data.symmetries, window, key))
    seen = set()
    windows = jax.tree.map(np.asarray, jax.jit(moved)(keys))
    for index in range(len(keys)):
        own = jax.tree.map(itemgetter(index), windows)
        sign = np.sign(own.forcing[0, 0, 0] / window.forcing[0, 0, 0]).item()
        cells = next(
            n for n in range(12) if (np.roll(window.start, n, -1) == sign * own.start).all()
        )
        np.testing.assert_array_equal(own.targets, sign * np.roll(window.targets, cells, -1))
        np.testing.assert_array_equal(own.forcing, sign * np.asarray(window.forcing))
        np.testing.assert_array_equal(own.constants, np.roll(window.constants, cells, -1))
        seen.add((sign, cells))
    assert len(seen) > 4
    assert {sign for sign, _ in seen} == {-1, 1}


def test_groups_of_one_file_may_hold_runs_of_unequal_length():
    states = driven_waves(3, 6).u.values
    with h5py.File("groups.h5", "w") as file:
        for run, length in enumerate([4, 6, 5]):
            file[f"{run:04}/u"] = states[run, :length]
    runs = runs_of(states={"file": "groups.h5", "key": "*/u"}, parameters=[], static=[], forcing=[])
    assert runs.steps.tolist() == [2, 4, 3]
    np.testing.assert_array_equal(runs.run(2).values[:, 0], states[2, :5])


def test_arrays_of_states_with_different_time_steps_are_refused():
    waves = driven_waves(3, 5)
    waves.to_netcdf("waves.nc")
    waves.assign_coords(time=2 * waves.time).rename(u="v").to_netcdf("slow.nc")
    data = {"kind": "trajectories", "states": [DATA["states"], {"file": "slow.nc", "key": "v"}]}
    with pytest.raises(BanachError, match=r"the time steps 0\.5 and 1"):
        banach.train(EXACT | {"input": EXACT["input"] | {"channels": 2}, "data": data})


@pytest.mark.parametrize(("column", "message"), [("push", "is repeated"), ("psuh", "no column")])
def test_a_forcing_table_is_never_read_as_another_runs_or_another_column(column, message):
    waves = driven_waves(3, 5)
    waves.to_netcdf("waves.nc")
    table = waves.push.to_dataframe().reset_index().rename(columns={"run": "case"})
    table.to_csv("push.csv", index=False)
    with pytest.raises(BanachError, match=message):
        runs_of(forcing={"file": "push.csv", "columns": [column]})


def test_a_surface_temperature_is_not_the_time():
    driven_waves(3, 5).drop_vars("time").to_netcdf("waves.nc")
    pd.DataFrame({"Ts": [5.0, 1, 4, 2, 3]}).to_csv("f.csv", index=False)
    forcing = runs_of(forcing={"file": "f.csv", "key": "Ts"}).forcing
    assert forcing.read(np.arange(5))[0, :, 0, 0].tolist() == [5, 1, 4, 2, 3]


def test_from_python_a_forcing_tables_time_is_its_clock():
    waves = driven_waves(6, 5)
    table = pd.DataFrame({"time": waves.time.values, "push": [3.0, 1, 4, 1, 5]})[::-1]
    model = banach.train(EXACT, data={"states": waves.u, "forcing": table}, quiet=True)
    assert model.spec.problem.stepping.forcing == ("push",)
    runs = model.spec.data.trajectories(model.spec.problem)
    assert runs.forcing.read(np.arange(5))[0, :, 0, 0].tolist() == [3, 1, 4, 1, 5]


def test_a_list_of_datasets_is_told_how_to_be_joined():
    waves = driven_waves(3, 5)
    with pytest.raises(BanachError, match="found a Dataset"):
        banach.train(EXACT | {"data": {"history": 2}}, data=[waves.isel(run=i) for i in range(3)])
