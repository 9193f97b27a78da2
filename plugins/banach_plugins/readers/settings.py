"""The built-in readers. A format's library is imported only when such a file is opened."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, ClassVar, final

from banach import Reader

if TYPE_CHECKING:
    from collections.abc import Mapping
    from pathlib import Path

    from banach.io import Entry


class _LazyReader(Reader):
    #: The sibling module whose `entries` does the work.
    module: ClassVar[str]

    def entries(self, path: Path) -> Mapping[str, Entry]:
        found: Mapping[str, Entry] = import_module(f"{__package__}.{self.module}").entries(path)
        return found


@final
class Numpy(_LazyReader):
    """NumPy's .npy and .npz. An array in an .npz is read whole, so it cannot be streamed."""

    kind = "numpy"
    suffixes = (".npy", ".npz")
    module = "numpy_files"


@final
class Matlab(_LazyReader):
    """MATLAB's .mat, v5 to v7.3, with axes in MATLAB's order. A struct's field is `name.field`."""

    kind = "matlab"
    suffixes = (".mat",)
    module = "matlab"


@final
class Hdf5(_LazyReader):
    """HDF5's .h5 and .hdf5, with the axes of PDEBench's and The Well's layouts named.

    Where there is a top-level group for each run, `*/name` is that array of every run.
    Dimension scales name the axes, and CF attributes are applied as in NetCDF.
    """

    kind = "hdf5"
    suffixes = (".h5", ".hdf5", ".hdf", ".he5")
    module = "hdf5"


@final
class Netcdf(_LazyReader):
    """NetCDF's .nc, with names, coordinates and units. Packed and missing values are decoded."""

    kind = "netcdf"
    suffixes = (".nc", ".nc4", ".cdf")
    module = "netcdf"


@final
class Zarr(_LazyReader):
    """A Zarr store, version 2 or 3: a folder named .zarr. It is decoded as NetCDF is."""

    kind = "zarr"
    suffixes = (".zarr",)
    module = "zarr_stores"


@final
class Csv(_LazyReader):
    """A table as spreadsheets save it: .csv, .tsv or .txt in UTF-8, with a row for each sample.

    Headers name the columns and their units, and a column of names or ids names the samples.
    Titles and empty rows are left out. An empty cell is missing.
    """

    kind = "csv"
    suffixes = (".csv", ".tsv", ".txt")
    default_key = "values"
    module = "tables"


@final
class Torch(_LazyReader):
    """PyTorch's .pt and .pth, of tensors alone. It needs the extra `torch`."""

    kind = "torch"
    suffixes = (".pt", ".pth")
    module = "torch_files"


READERS = (Numpy, Matlab, Hdf5, Netcdf, Zarr, Csv, Torch)
