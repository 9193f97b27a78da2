import pickle

import h5py
import netCDF4
import numpy as np
import pytest
import scipy.io

from banach import BanachError, Field
from banach.components import StoredArray
from banach.io import read_array, read_functions
from banach.spaces import Axis, Domain

VALUES = np.arange(60.0).reshape(3, 4, 5) ** 1.5
PLANE = Domain((Axis("x"), Axis("y")))


def functions(path, space=None, leading=("sample",), stream=None, **stored):
    arrays = [StoredArray(file=path, **stored)]
    found = read_functions(arrays, space or Field(PLANE), leading=leading, stream=stream).functions
    return np.asarray(found.values)


def save_v73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["run/u"] = VALUES.T
        file["run/u"].attrs["MATLAB_class"] = np.bytes_("double")


def save_netcdf(path):
    with netCDF4.Dataset(path, "w") as file:
        for name, size in zip(("case", "y", "x"), (3, 5, 4), strict=True):
            file.createDimension(name, size)
        file.createGroup("run").createVariable("u", "f8", ("case", "y", "x"))[:] = VALUES.mT


def save_hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("run/u", data=VALUES, compression="lzf")


def save_torch(path):
    torch = pytest.importorskip("torch")
    torch.save(
        {"run": {"u": torch.tensor(np.vstack([-VALUES, VALUES]).T).permute(2, 1, 0)[3:]}}, path
    )


SAVERS = {
    "a.npz": lambda path: np.savez_compressed(path, **{"run/u": np.asfortranarray(VALUES, ">f8")}),
    "v5.mat": lambda path: scipy.io.savemat(path, {"run": {"u": VALUES, "name": "text"}}),
    "v73.mat": save_v73,
    "a.h5": save_hdf5,
    "a.nc": save_netcdf,
    "a.pt": save_torch,
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_format_gives_the_same_array_whole_sliced_or_streamed(tmp_path, name):
    SAVERS[name](path := tmp_path / name)
    np.testing.assert_array_equal(functions(path, key="run/u")[:, 0], VALUES)
    select = {"sample": "1:", "y": "::2"}
    found = functions([path, path], key="run.u", select=select, stream=True)[:, 0]
    np.testing.assert_array_equal(found, np.tile(VALUES[1:, :, ::2], (2, 1, 1)))

    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(BanachError, match="cannot read"):
        read_array(path, "run/u")


class Tripwire:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.pt", "a.pkl"])
def test_pickled_content_is_refused_unopened(tmp_path, name):
    path, content = tmp_path / name, np.array([Tripwire(tmp_path / "ran")])
    if name == "a.pt":
        pytest.importorskip("torch").save(content, path)
    elif name == "a.pkl":
        path.write_bytes(pickle.dumps(content))
    else:
        (np.save if name == "a.npy" else np.savez)(path, content)
    with pytest.raises(BanachError, match="can run code"):
        read_array(path)
    assert not (tmp_path / "ran").exists()


def test_packed_netcdf_is_scaled_and_its_fill_value_is_missing(tmp_path):
    with netCDF4.Dataset(path := tmp_path / "a.nc", "w") as file:
        file.createDimension("x", 3)
        packed = file.createVariable("t", "i2", "x", fill_value=-99)
        packed.setncatts({"scale_factor": 0.5, "add_offset": 270.0})
        packed.set_auto_maskandscale(False)
        packed[:] = [2, -99, 5]
    for name in (path, path.with_suffix(".h5")):
        name.write_bytes(path.read_bytes())
        np.testing.assert_array_equal(read_array(name, "t"), [271, np.nan, 272.5])


def test_files_of_a_pattern_are_in_numerical_order_and_may_be_one_sample_each(tmp_path):
    for number, sample in zip((1, 2, 10), VALUES, strict=True):
        np.save(tmp_path / f"run{number}.npy", sample)
    np.testing.assert_array_equal(functions(tmp_path / "run*.npy", axes=["x", "y"])[:, 0], VALUES)


def test_pdebench_flat_and_grouped(tmp_path):
    frames = np.stack([VALUES, -VALUES], 1)
    with h5py.File(flat := tmp_path / "flat.hdf5", "w") as file:
        file.update({"tensor": frames, "x-coordinate": np.arange(4), "y-coordinate": np.arange(5)})
    with h5py.File(grouped := tmp_path / "grouped.h5", "w") as file:
        for number, run in enumerate(frames):
            parts = {"data": run[..., None], "grid/x": np.arange(4), "grid/y": np.arange(5)}
            file.update({f"{number:04}/{name}": array for name, array in parts.items()})
    for path, key in ((flat, "tensor"), (grouped, "*/data")):
        np.testing.assert_array_equal(functions(path, key=key, select={"time": -1})[:, 0], -VALUES)
        with pytest.raises(BanachError, match=r"select: \{time: 0\}|channel"):
            functions(path, key=key)


def test_the_wells_fields_and_scalars_are_joined_as_channels(tmp_path):
    velocity = np.random.default_rng(0).random((3, 2, 4, 5, 2))
    with h5py.File(path := tmp_path / "well.hdf5", "w") as file:
        file.attrs["n_trajectories"] = 3
        file.update({f"dimensions/{n}": np.arange(s) for n, s in (("time", 2), ("x", 4), ("y", 5))})
        file["dimensions"].attrs["spatial_dims"] = ["x", "y"]
        for key, array, by_sample, by_time in (
            ("t1_fields/velocity", velocity, True, True),
            ("t0_fields/depth", VALUES[0, :, :1], False, False),
            ("scalars/mach", [1.0, 2, 3], True, False),
        ):
            file[key] = array
            file[key].attrs.update({"sample_varying": by_sample, "time_varying": by_time})
    keys = "t1_fields/velocity", "t0_fields/depth", "scalars/mach"
    arrays = [StoredArray(file=path, key=key) for key in keys]
    aligned = read_functions(arrays, Field(PLANE, 4), leading=("sample", "time"), stream=True)
    found, counts = aligned.functions, aligned.counts
    last = np.asarray(found.values)[-1]
    assert counts == (3, 2)
    np.testing.assert_array_equal(last[:2], np.moveaxis(velocity[2, 1], -1, 0))
    np.testing.assert_array_equal(
        last[2:], np.broadcast_arrays(VALUES[0, :, :1], np.full((4, 5), 3))
    )
