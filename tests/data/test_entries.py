"""Lazy arrays, and what `entries_in` makes of any reader's entries."""

from concurrent.futures import ThreadPoolExecutor
from typing import final

import h5py
import netCDF4
import numpy as np
import psutil
import pytest
import xarray as xr

from banach import BanachError, Reader, installed
from banach.io import Unreadable, entries, entries_in, find_entry, lazy_array, write_result

VALUES = np.arange(100 * 4 * 6.0).reshape(100, 4, 6)


@pytest.mark.parametrize(
    ("choose", "most_read"),
    [
        (lambda a: a[::-7, 2, 1:5:2], 30),
        (lambda a: a.isel(s=[99, 0, 0, 50], y=[5, 3]), 3 * 4 * 3),
        (lambda a: a[:, ::-1].transpose("y", "s", "x")[1:3, [90, 2]], 2 * 2 * 4),
        (lambda a: a.T[0].T[-1, -1], 1),
        (lambda a: a.copy()[5:5], 0),
    ],
)
def test_a_lazy_array_reads_only_what_is_asked_for(choose, most_read):
    counts = []

    def read(index):
        assert all(0 <= each.start < each.stop and each.step > 0 for each in index)
        counts.append(VALUES[index].size)
        return VALUES[index]

    chosen = choose(xr.DataArray(lazy_array(VALUES.shape, float, read), dims=("s", "x", "y")))
    assert not counts
    xr.testing.assert_equal(chosen.compute(), choose(xr.DataArray(VALUES, dims=("s", "x", "y"))))
    assert sum(counts) <= most_read


@pytest.mark.parametrize("suffix", [".npy", ".h5", ".nc", ".zarr"])
def test_threads_read_a_file_that_is_not_held_open(tmp_path, suffix):
    field = (("case", "x", "y"), VALUES, {"role": "prediction"})
    write_result(path := tmp_path / f"a{suffix}", xr.Dataset({"u": field}))
    array = find_entry(path)
    with ThreadPoolExecutor(3) as pool:
        samples = list(pool.map(lambda number: array[number].values, range(12)))
    np.testing.assert_array_equal(samples, VALUES[:12])
    assert not [file for file in psutil.Process().open_files() if str(path) in file.path]


def test_a_file_that_changes_after_it_is_opened_is_named(tmp_path):
    np.save(path := tmp_path / "a.npy", VALUES)
    array = find_entry(path)
    np.save(path, VALUES[:50])
    with pytest.raises(BanachError, match=r"a\.npy.*shape has changed"):
        array.to_numpy()
    path.unlink()
    with pytest.raises(BanachError, match=r"a\.npy: No such file"):
        array.to_numpy()


def test_a_third_partys_plain_array_is_wrapped(tmp_path, monkeypatch):
    @final
    class Ramp(Reader):
        kind = "ramp"
        suffixes = (".ramp",)

        def entries(self, path):
            return {"u": VALUES}

    registry = installed().including(Ramp, distribution="ramp", version="1")
    monkeypatch.setattr(entries, "installed", lambda: registry)
    (path := tmp_path / "a.ramp").touch()
    xr.testing.assert_identical(find_entry(path).compute(), xr.DataArray(VALUES, name="u"))


def save_odd_hdf5(path):
    with h5py.File(path, "w") as file:
        file["good"], file["empty"] = VALUES, h5py.Empty("f4")
        file["records"] = np.zeros(3, [("a", "f4"), ("b", "i4")])
        file["link"] = h5py.ExternalLink("other.h5", "u")
        options = {"compression": 32004, "allow_unknown_filter": True}
        packed = file.create_dataset("packed", (4,), "f4", chunks=(4,), **options)
        packed.id.write_direct_chunk((0,), bytes(8))
    return {"empty": "is empty", "records": "records", "link": "a link", "packed": "filter 32004"}


def save_odd_netcdf(path):
    xr.Dataset({"good": (("s", "x", "y"), VALUES)}).to_netcdf(path)
    with netCDF4.Dataset(path, "a") as file:
        file.createVariable("cells", file.createVLType("i4", "list"), ("x",))
        file.createVariable("scaled", "i2", ("x",)).scale_factor = "a tenth"
    return {"cells": "lists", "scaled": "scale_factor is 'a tenth'"}


def save_odd_zarr(path):
    xr.Dataset(dict.fromkeys(("good", "pickled", "broken"), (("s", "x", "y"), VALUES))).to_zarr(
        path, zarr_format=2
    )
    metadata = path / "pickled" / ".zarray"
    metadata.write_text(
        metadata.read_text().replace('"filters": null', '"filters": [{"id": "pickle"}]')
    )
    (path / "broken" / ".zarray").write_text("{")
    return {"pickled": "can run code", "broken": "damaged"}


def save_odd_torch(path):
    torch = pytest.importorskip("torch")
    torch.save({"good": torch.tensor(VALUES), "graph": torch.eye(3).to_sparse()}, path)
    return {"graph": "sparse"}


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.h5", save_odd_hdf5),
        ("a.nc", save_odd_netcdf),
        ("a.zarr", save_odd_zarr),
        ("a.pt", save_odd_torch),
    ],
)
def test_one_unreadable_array_does_not_spoil_its_file(tmp_path, name, save):
    causes = save(path := tmp_path / name)
    np.testing.assert_array_equal(find_entry(path, "good"), VALUES)
    for key, cause in causes.items():
        assert isinstance(entries_in(path)[key], Unreadable)
        with pytest.raises(BanachError, match=cause):
            find_entry(path, key)
