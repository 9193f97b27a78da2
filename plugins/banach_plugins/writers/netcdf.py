"""Writes a result as a NetCDF-4 file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from banach_plugins.readers.netcdf import LIBRARY_LOCK
from banach_plugins.writers.portable import blocks, cf_attributes, is_text, portable


def write(path: Path, result: xr.Dataset) -> None:
    """Save each field and coordinate as a variable, in chunks of cases."""
    result = portable(result)
    with _library():
        dataset = netCDF4.Dataset(path.absolute(), "w")
    try:
        with _library():
            _define(dataset, result)
        # The lock is free while a block is computed, since that may read another NetCDF file.
        for name, index, values in blocks(result):
            if values.dtype.kind == "U":
                values = values.astype(object)
            with _library():
                dataset[name][index or ...] = values
    finally:
        with _library():
            dataset.close()


def _define(dataset: Any, result: xr.Dataset) -> None:
    for key, value in result.attrs.items():
        dataset.setncattr(key, str(value).lower() if isinstance(value, bool) else value)
    for dim, size in result.sizes.items():
        dataset.createDimension(dim, size)
    for name, variable in result.variables.items():
        attributes = cf_attributes(result, name)
        dtype: Any = variable.dtype
        fill = None
        if is_text(variable):
            dtype = str
        elif dtype.kind == "b":
            # NetCDF has no booleans. This is how xarray stores them.
            dtype = np.int8
            attributes["dtype"] = "bool"
        elif dtype.kind == "f":
            dtype = np.promote_types(dtype, np.float32)
            fill = None if name in result.dims else np.nan
        stored = dataset.createVariable(name, dtype, variable.dims, fill_value=fill)
        stored.set_auto_maskandscale(False)
        stored.setncatts(attributes)


@contextmanager
def _library() -> Iterator[None]:
    """Holds the library's lock. The library reports a failed write as a RuntimeError."""
    with LIBRARY_LOCK:
        try:
            yield
        except RuntimeError as error:
            raise OSError(f"{error}; the disk may be full") from error
