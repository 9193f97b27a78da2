"""Writes a result as an HDF5 file with dimension scales."""

from pathlib import Path

import h5py
import xarray as xr

from banach_plugins.writers.portable import blocks, cf_attributes, is_text, portable


def write(path: Path, result: xr.Dataset) -> None:
    """Save each field and coordinate as a dataset, in chunks of cases."""
    result = portable(result)
    # Through Python's own file, a full disk is a plain OSError and leaves HDF5 in order.
    with path.open("w+b") as stream, h5py.File(stream, "w") as file:
        file.attrs.update(result.attrs)
        for name, variable in result.variables.items():
            dtype = h5py.string_dtype() if is_text(variable) else variable.dtype
            dataset = file.create_dataset(name, variable.shape, dtype)
            dataset.attrs.update(cf_attributes(result, name))
            if name in result.dims:
                dataset.make_scale(name)
        for name, variable in result.variables.items():
            if name in result.dims:
                continue
            for axis, dim in zip(file[name].dims, variable.dims, strict=True):
                axis.label = dim
                if dim in result.coords:
                    axis.attach_scale(file[dim])
        for name, index, values in blocks(result):
            file[name][index] = values.astype(object) if values.dtype.kind == "U" else values
