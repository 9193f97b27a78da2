"""The built-in writers. A format's library is imported only when such a file is written."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, ClassVar, final

from banach import Writer

if TYPE_CHECKING:
    from pathlib import Path

    import xarray as xr


class _LazyWriter(Writer):
    #: The sibling module whose `write` does the work.
    module: ClassVar[str]

    def write(self, path: Path, result: xr.Dataset) -> None:
        import_module(f"{__package__}.{self.module}").write(path, result)


@final
class Npy(_LazyWriter):
    """NumPy's .npy: one array with no labels. Several fields are joined on a last axis.

    Bounds go beside `u.npy`, in `u.lower.npy` and `u.upper.npy`. A solver's further results
    and notes go in `u.extras.npz`.
    """

    kind = "npy"
    suffixes = (".npy",)
    module = "npy"

    def files(self, path: Path) -> tuple[Path, ...]:
        return path, *map(path.with_suffix, (".lower.npy", ".upper.npy", ".extras.npz"))


@final
class Npz(_LazyWriter):
    """NumPy's .npz, with an array for each field and coordinate. It must fit in memory.

    Axes' names and units are JSON text under the key `banach_labels`.
    """

    kind = "npz"
    suffixes = (".npz",)
    module = "npz"


@final
class Matlab(_LazyWriter):
    """MATLAB's .mat, v5, with a variable of up to 2 GiB for each field and coordinate.

    Axes' names and units are JSON text in the variable `banach_labels`.
    """

    kind = "matlab"
    suffixes = (".mat",)
    module = "matlab"


@final
class Hdf5(_LazyWriter):
    """HDF5's .h5 and .hdf5, with coordinates as dimension scales and units as attributes."""

    kind = "hdf5"
    suffixes = (".h5", ".hdf5")
    module = "hdf5"


@final
class Netcdf(_LazyWriter):
    """NetCDF-4's .nc, in the CF conventions."""

    kind = "netcdf"
    suffixes = (".nc", ".nc4")
    module = "netcdf"


@final
class Zarr(_LazyWriter):
    """A Zarr store of version 2, as xarray opens it: a folder named .zarr."""

    kind = "zarr"
    suffixes = (".zarr",)
    module = "zarr_stores"

    def may_replace(self, folder: Path) -> bool:
        return bool(import_module(f"{__package__}.{self.module}").is_store(folder))


@final
class Csv(_LazyWriter):
    """A table, .csv: a row for each case for scalars and 1D fields, or else one for each point."""

    kind = "csv"
    suffixes = (".csv",)
    module = "tables"


WRITERS = (Npy, Npz, Matlab, Hdf5, Netcdf, Zarr, Csv)
