"""Writes a result as a MATLAB file of version 5."""

import re
from pathlib import Path
from typing import Any

import scipy.io
import xarray as xr

from banach import BanachError
from banach_plugins.readers.saved_labels import LABELS_KEY, labels_text
from banach_plugins.writers.portable import is_text, plain_name, portable

#: MATLAB does not load a larger variable from a file of this version.
_MOST_BYTES = 2**31 - 2**10


def write(path: Path, result: xr.Dataset) -> None:
    """Save each field and coordinate as a variable, with names of cases as a cell array."""
    result = portable(result, _identifier)
    for name, variable in result.variables.items():
        if variable.nbytes > _MOST_BYTES:
            raise BanachError(
                f"{name!r} takes {variable.nbytes / 2**30:.1f} GiB, and a variable in "
                f"{path.name} holds at most 2",
                hint="write .h5 or .nc, which MATLAB opens with h5read or ncread",
            )
    variables: dict[str, Any] = {LABELS_KEY: labels_text(result)}
    for name, variable in result.compute().variables.items():
        values = variable.values
        variables[str(name)] = values.astype(object) if is_text(variable) else values
    scipy.io.savemat(path, variables, appendmat=False, oned_as="column")


def _identifier(name: str) -> str:
    """A name that MATLAB allows: a letter, and then letters, digits and underscores."""
    name = re.sub(r"\W", "_", plain_name(name), flags=re.ASCII)[:56]
    return name if name[0].isalpha() else f"x{name}"
