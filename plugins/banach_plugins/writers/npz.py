"""Writes a result as an .npz file, which `numpy.load` opens without pickle."""

from pathlib import Path
from zipfile import ZipFile

import numpy as np
import xarray as xr

from banach_plugins.readers.saved_labels import LABELS_KEY, labels_text
from banach_plugins.writers.portable import portable


def write(path: Path, result: xr.Dataset) -> None:
    """Save each field and coordinate under its name, and their labels as text."""
    result = portable(result).compute()
    arrays = {name: variable.values for name, variable in result.variables.items()}
    arrays[LABELS_KEY] = np.array(labels_text(result))
    # `numpy.savez` takes the names as keywords, so no field could be named "file".
    with ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.lib.format.write_array(file, array, allow_pickle=False)
