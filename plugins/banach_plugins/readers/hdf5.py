"""HDF5 files: their datasets, and what the layouts of known benchmarks say about them."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import h5py
import xarray as xr

from banach.io import Entry, LazyEntries
from banach_plugins.readers import hdf5_groups, netcdf, pdebench, the_well
from banach_plugins.readers.hdf5_datasets import dataset_array, dataset_keys


def entries(path: Path) -> Mapping[str, Entry]:
    """Every dataset by its path, and `*/name` for an array that each run's group holds."""
    with h5py.File(path, "r") as file:
        is_netcdf = "_NCProperties" in file.attrs
        is_well = "n_trajectories" in file.attrs and "dimensions" in file
        keys = list(dataset_keys(file))
        listed = set(keys)
        groups = [
            name for name in file if name not in listed and isinstance(file[name], h5py.Group)
        ]
    if is_netcdf and not groups:
        return netcdf.entries(path)

    def array(key: str) -> xr.DataArray:
        with h5py.File(path, "r") as file:
            if is_well and the_well.is_field(key):
                return the_well.field(path, file, key)
            if key.startswith("*/") and key not in listed:
                stack = hdf5_groups.stacked(path, file, runs[key], key[2:])
                return pdebench.labelled_runs(path, file, key, stack)
            return pdebench.labelled(path, file, key, dataset_array(path, file, key))

    runs = {} if is_well else hdf5_groups.runs_by_key(keys, groups)
    makers: dict[str, Callable[[], Entry]] = {key: partial(array, key) for key in (*runs, *keys)}
    return LazyEntries(makers)
