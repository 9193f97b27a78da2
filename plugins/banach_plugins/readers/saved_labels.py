"""Labels for formats that have none of their own: npz and mat.

Beside its arrays, such a file may hold one text under the key `banach_labels`. It is JSON, and
gives the axes' names, the shape, the type, the attributes and the coordinates' keys of each array:

    {"u": {"dims": ["case", "x"], "shape": [3, 64], "dtype": "<f8", "attrs": {"units": "K"},
           "coords": ["case", "x"]}, "x": {...}, "case": {...}}
"""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from banach import BanachError
from banach.io import Entry, LazyEntries, Unreadable
from banach_plugins.readers.cf import labelled

LABELS_KEY = "banach_labels"


def labels_text(result: xr.Dataset) -> str:
    """The text that `with_saved_labels` reads. The attributes must be text or plain numbers."""
    labels = {}
    for name, variable in result.variables.items():
        labels[name] = {
            "dims": variable.dims,
            "shape": variable.shape,
            "dtype": variable.dtype.str,
            "attrs": variable.attrs,
            "coords": list(result[name].coords),
        }
    return json.dumps(labels)


def with_saved_labels(arrays: Mapping[str, Entry]) -> Mapping[str, Entry]:
    """A file's arrays with the labels that are saved among them, if there are any."""
    text = arrays.get(LABELS_KEY)
    if not isinstance(text, xr.DataArray):
        return arrays
    labels = json.loads(text.values.item())

    def entry(key: str) -> Entry:
        if key not in labels or isinstance(arrays[key], Unreadable):
            return arrays[key]
        names = [name for name in labels[key]["coords"] if name in arrays]
        coordinates = {name: _variable(name, arrays[name], labels[name]) for name in names}
        return labelled(_variable(key, arrays[key], labels[key]), coordinates)

    return LazyEntries({key: partial(entry, key) for key in arrays if key != LABELS_KEY})


def _variable(key: str, array: Entry, labels: dict[str, Any]) -> xr.Variable:
    if isinstance(array, Unreadable):
        raise array.error
    assert isinstance(array, xr.DataArray)
    shape = tuple(labels["shape"])
    if [size for size in array.shape if size != 1] != [size for size in shape if size != 1]:
        raise BanachError(
            f"{key!r} has the shape {array.shape}, but the file's labels are for {shape}",
            hint=f"save the changed arrays without {LABELS_KEY!r}",
            key=("file",),
        )
    variable = array.variable
    # MATLAB has no vectors, and SciPy reads its logical arrays as integers.
    if array.shape != shape or np.dtype(labels["dtype"]).kind == "b":
        values = array.values.reshape(shape).astype(labels["dtype"])
        variable = xr.DataArray(values).variable
    array = xr.DataArray(variable).rename(dict(zip(variable.dims, labels["dims"], strict=True)))
    array.attrs = labels["attrs"]
    return array.variable
