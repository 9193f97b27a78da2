"""Packed, missing and absent values, and declared coordinates, in NetCDF, HDF5 and Zarr."""

import os

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr

from banach import BanachError
from banach.io import find_entry, read_array

NAN = np.nan
VALUES = 1 + np.arange(24.0).reshape(6, 4)


def save(path, stored, attributes):
    if path.suffix == ".nc":
        with netCDF4.Dataset(path, "w") as file:
            file.createDimension("x", len(stored))
            attributes = dict(attributes)
            fill = attributes.pop("_FillValue", None)
            variable = file.createVariable("u", stored.dtype, "x", fill_value=fill)
            variable.set_auto_maskandscale(False)
            variable.setncatts(attributes)
            variable[:] = stored
    elif path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file["u"] = stored.astype(stored.dtype.newbyteorder(">"))
            file["u"].attrs.update(attributes)
    else:
        plain = {name: np.asarray(value).tolist() for name, value in attributes.items()}
        zarr.create_group(path).create_array("u", data=stored, attributes=plain)


@pytest.mark.parametrize("suffix", [".nc", ".h5", ".zarr"])
@pytest.mark.parametrize(
    ("stored", "attributes", "expected"),
    [
        (
            np.int16([2, -9, 5]),
            {"_FillValue": -9, "scale_factor": 2, "add_offset": 1},
            [5, NAN, 11],
        ),
        (np.float32([1, -9999.9, 3]), {"_FillValue": -9999.9}, [1, NAN, 3]),
        (np.float32([1, -9.9, 1e20]), {"_FillValue": 1e20, "missing_value": -9.9}, [1, NAN, NAN]),
        (
            np.int16([1, -32000, 9]),
            {"valid_range": np.int16([0, 8]), "scale_factor": 0.5},
            [0.5, NAN, NAN],
        ),
        (
            np.int16([1, 30, 90]),
            {"valid_range": [100.0, 120.0], "add_offset": 80.0},
            [NAN, 110, NAN],
        ),
        (
            np.float32([0.1, 0.3, -1]),
            {"valid_min": 0.1, "valid_max": 0.3},
            np.float32([0.1, 0.3, NAN]),
        ),
        (
            np.uint16([100, 40000, 65535]).view("i2"),
            {"_Unsigned": "true", "_FillValue": np.int16(-1), "scale_factor": 0.5},
            [50, 20000, NAN],
        ),
        (
            np.uint8([7, 200, 251]).view("i1"),
            {"_Unsigned": "true", "valid_range": np.uint8([0, 250]).view("i1")},
            [7, 200, NAN],
        ),
    ],
)
def test_packing_and_missing_values_are_the_same_in_every_format(
    tmp_path, suffix, stored, attributes, expected
):
    save(path := tmp_path / f"a{suffix}", stored, attributes)
    np.testing.assert_array_equal(read_array(path), expected)


SEA = xr.DataArray(
    np.where(VALUES == 7, NAN, VALUES),
    {
        "run": list("abcdef"),
        "lon": ("lon", [0.0, 90, 180, 270], {"units": "degrees_east", "axis": "X", "modulo": 360}),
        "age": ("run", np.arange(6.0), {"units": "days since 2000-01-01"}),
    },
    ("run", "lon"),
    attrs={"units": "K"},
)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("classic.nc", {"format": "NETCDF3_CLASSIC"}),
        ("new.nc", {}),
        ("netcdf.h5", {}),
        ("in-a-group.h5", {"group": "sea"}),
        ("2.zarr", {"zarr_format": 2}),
        ("3.zarr", {"zarr_format": 3, "consolidated": False}),
    ],
)
@pytest.mark.filterwarnings("ignore::zarr.errors.UnstableSpecificationWarning")
def test_what_xarray_saves_keeps_its_labels(tmp_path, name, options):
    dataset, path = SEA.to_dataset(name="sst"), tmp_path / name
    save = dataset.to_zarr if path.suffix == ".zarr" else dataset.to_netcdf
    save(path, encoding={"sst": {"_FillValue": -999.0}}, **options)
    found = find_entry(path, f"{options.get('group', '')}/sst")
    xr.testing.assert_equal(found, SEA)
    assert found.attrs == {"units": "K"}
    assert found["lon"].attrs == {"units": "degrees_east", "axis": "X", "periodic": True}
    assert found["age"].units == "days since 2000-01-01"


def test_dimension_scales_name_some_axes_and_loose_vectors_name_none(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.update({"u": VALUES, "v": VALUES, "grid/x": [4.0, 3, 1, 0]})
        file["grid/x"].make_scale()
        file["grid/x"].attrs["units"] = np.bytes_("mm")
        file["u"].dims[1].attach_scale(file["grid/x"])
    found = find_entry(path, "u")
    assert (found.dims, found["x"].units) == (("dim_0", "x"), "mm")
    assert found["x"].values.tolist() == [4, 3, 1, 0]
    assert (find_entry(path, "v").dims, len(find_entry(path, "v").coords)) == (
        ("dim_0", "dim_1"),
        0,
    )


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"])
@pytest.mark.parametrize("samples", [6, None])
def test_a_classic_netcdf_file_that_lacks_one_byte_is_refused(tmp_path, form, samples):
    with netCDF4.Dataset(path := tmp_path / "a.nc", "w", format=form) as file:
        file.title = "odd"
        file.createDimension("sample", samples)
        file.createDimension("x", 3)
        file.createVariable("first", "i2", ("sample", "x"))[:] = VALUES[:, :3]
        file.createVariable("last", "f8", ("sample", "x"))[:] = VALUES[:, 1:]
    np.testing.assert_array_equal(read_array(path, "last"), VALUES[:, 1:])
    os.truncate(path, path.stat().st_size - 1)
    np.testing.assert_array_equal(read_array(path, "first"), VALUES[:, :3])
    with pytest.raises(BanachError, match="is cut: 'last' needs"):
        read_array(path, "last")


UNFINISHED = np.vstack([VALUES[:4], np.full((2, 4), NAN)])


def test_unwritten_netcdf_values_are_missing_or_refused(tmp_path):
    with netCDF4.Dataset(path := tmp_path / "a.nc", "w") as file:
        file.createDimension("sample", 6)
        file.createDimension("x", 4)
        for name, fill in (("filled", None), ("unfilled", False)):
            options = {"fill_value": fill, "chunksizes": (1, 4)}
            file.createVariable(name, "f4", ("sample", "x"), **options)[:4] = VALUES[:4]
    np.testing.assert_array_equal(read_array(path, "filled"), UNFINISHED)
    with pytest.raises(BanachError, match="2 of its 6 chunks were never written"):
        read_array(path, "unfilled")


def test_unwritten_hdf5_values_are_missing_or_refused(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        for name, fill in (("plain", None), ("nan", NAN), ("marked", -1)):
            file.create_dataset(name, (6, 4), "f8", chunks=(2, 3), fillvalue=fill)[:4] = VALUES[:4]
        file.create_dataset("untouched", (6, 4), "f8")
        file.create_dataset("zeros", data=0 * VALUES, chunks=(4, 3), compression="gzip")
        file.create_dataset("contiguous", (6, 4), "f4", fillvalue=-999)[:4] = VALUES[:4]
    for key in ("nan", "marked", "contiguous"):
        np.testing.assert_array_equal(read_array(path, key), UNFINISHED)
    np.testing.assert_array_equal(read_array(path, "zeros"), 0 * VALUES)
    for key, cause in (("plain", "2 of its 6 chunks"), ("untouched", "24 of its 24 values")):
        with pytest.raises(BanachError, match=cause):
            read_array(path, key)


def test_a_virtual_dataset_needs_all_of_its_sources(tmp_path):
    whole, half = h5py.VirtualLayout((6, 4), "f8"), h5py.VirtualLayout((6, 4), "f8")
    for name, rows in (("first.h5", slice(3)), ("second.h5", slice(3, 6))):
        with h5py.File(tmp_path / name, "w") as file:
            file["u"] = VALUES[rows]
        whole[rows] = h5py.VirtualSource(name, "u", (3, 4))
    half[:3] = h5py.VirtualSource("first.h5", "u", (3, 4))
    with h5py.File(path := tmp_path / "all.h5", "w") as file:
        file.create_virtual_dataset("whole", whole)
        file.create_virtual_dataset("half", half)
    np.testing.assert_array_equal(read_array(path, "whole"), VALUES)
    with pytest.raises(BanachError, match="12 of its 24 values"):
        read_array(path, "half")

    with h5py.File(tmp_path / "second.h5", "w") as file:
        file["u"] = VALUES[:2]
    with pytest.raises(BanachError, match=r"'u' in second\.h5, which is absent or too short"):
        read_array(path, "whole")
    (tmp_path / "second.h5").unlink()
    with pytest.raises(BanachError, match=r"from second\.h5"):
        read_array(path, "whole")


@pytest.mark.parametrize("version", [2, 3])
def test_unwritten_zarr_cases_are_missing_or_refused_but_zeros_are_data(tmp_path, version):
    group = zarr.create_group(path := tmp_path / "a.zarr", zarr_format=version)
    for name, fill in (("plain", 0), ("nan", NAN)):
        array = group.create_array(name, shape=(6, 4), chunks=(1, 4), dtype="f8", fill_value=fill)
        array[:4] = VALUES[:4]
    with_zeros = VALUES * [0, 0, 1, 1]
    group.create_array("zeros", data=with_zeros, chunks=(2, 2))
    np.testing.assert_array_equal(read_array(path, "nan"), UNFINISHED)
    np.testing.assert_array_equal(read_array(path, "zeros"), with_zeros)
    with pytest.raises(BanachError, match="2 of its 6 chunks are absent"):
        read_array(path, "plain")

    zarr.create_array(alone := tmp_path / "b.zarr", data=VALUES, zarr_format=version)
    np.testing.assert_array_equal(read_array(alone), VALUES)
