"""The labels that known layouts of HDF5 files imply."""

import h5py
import numpy as np
import pytest

from banach import BanachError
from banach.io import entries_in, find_entry

FRAMES = np.random.default_rng(0).random((3, 2, 4, 5, 2))
X, Y, TIMES = np.arange(4) / 4, np.linspace(-1, 1, 5), np.array([0, 0.5])


@pytest.fixture
def saved(tmp_path):
    def save(arrays):
        with h5py.File(tmp_path / "a.h5", "w") as file:
            file.update(arrays)
        return tmp_path / "a.h5"

    return save


def labels(array):
    return {name: array[name].values.tolist() for name in array.coords}


def test_flat_pdebench_files_have_coordinates_and_one_time_too_many(saved):
    grid = {"x-coordinate": X, "y-coordinate": Y, "t-coordinate": [0, 0.5, 1]}
    path = saved({"density": FRAMES[..., 0], "tensor": FRAMES[:, :1, ..., 0], **grid})
    found = find_entry(path, "density")
    assert found.dims == ("sample", "time", "x", "y")
    assert labels(found) == {"time": [0, 0.5], "x": X.tolist(), "y": Y.tolist()}
    assert "time" not in find_entry(path, "tensor").coords


def test_incompressible_pdebench_files_have_times_for_each_sample(saved):
    found = find_entry(saved({"velocity": FRAMES, "t": np.tile(TIMES, (3, 1))}), "velocity")
    assert found.dims == ("sample", "time", "x", "y", "channel")
    assert labels(found) == {"time": [0, 0.5], "channel": ["velocity_x", "velocity_y"]}
    times = np.outer([1, 2, 3], TIMES)
    assert (
        labels(find_entry(saved({"velocity": FRAMES, "t": times}), "velocity"))["t"]
        == times.tolist()
    )


def test_grouped_pdebench_files_have_one_grid(saved):
    def runs(frames, scales):
        return {
            f"{run:04}/{name}": array
            for run, scale in enumerate(scales)
            for name, array in (
                ("data", frames[run]),
                ("grid/x", scale * X),
                ("grid/y", Y),
                ("grid/t", TIMES),
            )
        }

    for frames in (FRAMES, FRAMES.swapaxes(2, 3)):
        found = find_entry(saved(runs(frames, [1, 1, 1])), "*/data")
        np.testing.assert_array_equal(
            found.transpose("sample", "time", "x", "y", "channel"), FRAMES
        )
        expected = {"sample": ["0000", "0001", "0002"], "time": [0, 0.5], "x": X.tolist()}
        assert labels(found) == {**expected, "y": Y.tolist()}
    with pytest.raises(
        BanachError, match=r"samples 0 and 2 .* different coordinates on the axis x"
    ):
        find_entry(saved(runs(FRAMES, [1, 1, 2])), "*/data")


def test_the_well_declares_boundaries_and_leaves_out_constant_axes(saved):
    path = saved({"dimensions/time": TIMES, "dimensions/x": X, "dimensions/y": Y})
    stress = np.stack([FRAMES, -FRAMES], -1)
    with h5py.File(path, "a") as file:
        file.attrs["n_trajectories"] = 3
        file["dimensions"].attrs["spatial_dims"] = ["x", "y"]
        for name, axes, kind in (("a", "x", "PERIODIC"), ("b", ["y"], "wall")):
            condition = file.create_group(f"boundary_conditions/{name}")
            condition.attrs.update(associated_dims=axes, bc_type=kind)
        for key, array, varying in (
            ("t0_fields/profile", FRAMES[:, :, 0, :, 0], [False, True]),
            ("t1_fields/wind", FRAMES[:, :, :, 0], [True, False]),
            ("t2_fields/stress", stress, [True, True]),
            ("t0_fields/odd", FRAMES[:, :, :3], [True, True]),
        ):
            file[key] = array
            file[key].attrs.update(sample_varying=True, time_varying=True, dim_varying=varying)
        file["scalars/mach"] = 0.5

    profile = find_entry(path, "t0_fields/profile")
    np.testing.assert_array_equal(profile, np.repeat(FRAMES[:, :, :1, :, :1], 4, axis=2))
    assert (profile["x"].periodic, profile["y"].periodic) == (True, False)
    assert labels(profile) == {
        "time": [0, 0.5],
        "x": X.tolist(),
        "y": Y.tolist(),
        "channel": ["profile"],
    }
    wind = find_entry(path, "t1_fields/wind").sel(channel="wind_y", y=1)
    np.testing.assert_array_equal(wind, FRAMES[:, :, :, 0, 1])
    found = find_entry(path, "t2_fields/stress").sel(channel="stress_yx")
    np.testing.assert_array_equal(found, stress[..., 1, 0])
    np.testing.assert_array_equal(find_entry(path, "scalars/mach"), np.full((3, 2, 1), 0.5))
    with pytest.raises(BanachError, match="does not fit the file's axes"):
        find_entry(path, "t0_fields/odd")


def test_runs_are_stacked_by_name_beside_other_groups(saved):
    runs = {f"run{n}/{name}": n * Y for n in (10, 2, 1) for name in "au"}
    path = saved({**runs, "mesh/a": X, "solver/steps": 5})
    with h5py.File(path, "a") as file:
        file["run3/a"], file["run3/u"] = file["run1/a"], h5py.SoftLink("/run1/u")
    for key in ("*/a", "*/u"):
        found = find_entry(path, key)
        assert found.dims == ("sample", "dim_1")
        assert labels(found) == {"sample": ["run1", "run2", "run3", "run10"]}
        np.testing.assert_array_equal(found, np.outer([1, 2, 1, 10], Y))
    assert "*/steps" not in entries_in(path)
    np.testing.assert_array_equal(find_entry(saved({"run7/a": Y}), "*/a"), [Y])


def test_a_run_that_lacks_the_array_is_named(saved):
    path = saved({"run1/a": Y, "run1/u": Y, "run2/a": Y, "run2/u": Y, "baseline/a": Y})
    with h5py.File(path, "a") as file:
        file.create_group("run3")
    with pytest.raises(BanachError, match=r"2 of the 4 runs .* no array 'u': run3, baseline"):
        find_entry(path, "*/u")


def test_lists_of_points_are_padded_and_marked_but_grids_are_not(saved):
    points = FRAMES[0, 0, 0]
    path = saved({"0/xy": points[:2], "1/xy": points, "0/u": np.eye(2), "1/u": np.eye(4)})
    found = find_entry(path, "*/xy")
    assert found.attrs["padded"]
    np.testing.assert_array_equal(found[0], np.vstack([points[:2], np.full((3, 2), np.nan)]))
    np.testing.assert_array_equal(found[:, 3:, 1], [[np.nan] * 2, points[3:, 1]])
    with pytest.raises(BanachError, match=r"runs 0 and 1: the shapes are \(2, 2\) and \(4, 4\)"):
        find_entry(path, "*/u")


def test_runs_are_aligned_by_their_axes_names_and_must_share_units(saved):
    square = FRAMES[0, 0, :, :4, 0]
    path = saved({"0/u": square, "1/u": square.T})
    with h5py.File(path, "a") as file:
        for key, names in (("0/u", "xy"), ("1/u", "yx")):
            for axis, name in zip(file[key].dims, names, strict=True):
                axis.label = name
    np.testing.assert_array_equal(find_entry(path, "*/u"), [square, square])
    with h5py.File(path, "a") as file:
        file["0/u"].attrs["units"], file["1/u"].attrs["units"] = "Pa", "bar"
    with pytest.raises(BanachError, match="the units are Pa and bar"):
        find_entry(path, "*/u")
