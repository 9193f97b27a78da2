"""Returns a result as the kind of object that its inputs were: NumPy, xarray or pandas."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from banach.geometry.grids import Floats
from banach.io.opening import is_labelled


def like(data: Any, result: xr.Dataset) -> Any:
    """A result, in the form of the Python `data` that it was predicted from.

    Returns:
        For NumPy, an array or, with bounds, the three arrays (prediction, lower, upper). For a
        DataArray, a DataArray if the result has one variable. For other xarray inputs, a Dataset.
        For pandas, a DataFrame.
    """
    roles = [role for role in ("prediction", "lower", "upper") if result.filter_by_attrs(role=role)]
    if data is None or not is_labelled(data):
        arrays = tuple(_joined(result, role) for role in roles)
        return arrays if len(arrays) > 1 else arrays[0]
    cases, channel = result.attrs.get("case_dimension"), result.attrs.get("channel_dimension")
    fields = result.drop_vars("unusual")
    fields.attrs = {}
    for variable in fields.values():
        del variable.attrs["role"]
    first = _first(data)
    if isinstance(first, pd.DataFrame | pd.Series):
        return _table(fields, cases, channel, first)
    if isinstance(first, xr.DataArray | xr.Dataset) and set(first.dims) == set(fields.dims):
        fields = fields.transpose(*first.dims)
    if isinstance(data, xr.DataArray) and len(fields) == 1:
        return next(iter(fields.values()))
    return fields


def _first(data: Any) -> Any:
    """The first labelled object in some data, or an xarray one if there is any."""
    if isinstance(data, xr.Dataset) or not isinstance(data, Mapping | list | tuple):
        return data
    members = [
        each for each in (data.values() if isinstance(data, Mapping) else data) if is_labelled(each)
    ]
    return next((each for each in members if isinstance(each, xr.DataArray)), members[0])


def _joined(result: xr.Dataset, role: str) -> Floats:
    """The variables of one role as one array, with the channels last if there are several."""
    variables = list(result.filter_by_attrs(role=role).values())
    if len(variables) == 1:
        return variables[0].values
    channel = result.attrs.get("channel_dimension")
    parts = [each.values if channel in each.dims else each.values[..., None] for each in variables]
    return np.concatenate(parts, axis=-1)


def _table(fields: xr.Dataset, cases: Any, channel: Any, given: pd.DataFrame | pd.Series) -> Any:
    """A row for each case where that is enough, and otherwise a row for each case and point."""
    for name in [name for name in fields if channel in fields[name].dims]:
        columns = fields[name].assign_coords({channel: fields[channel]}).to_dataset(channel)
        fields = fields.drop_vars([name]).assign(columns.rename({c: f"{c}" for c in columns}))
    fields = fields.drop_vars(channel, errors="ignore") if channel else fields
    if cases is None:
        fields, cases = fields.expand_dims("sample"), "sample"
    others = [name for name in fields.dims if name != cases]
    if len(others) == 1 and len(fields) == 1:
        table = next(iter(fields.values())).to_pandas()
    else:
        table = fields.to_dataframe(dim_order=[cases, *others])
    if len(table) == len(given) and not isinstance(table.index, pd.MultiIndex):
        table.index = given.index
    table.attrs["units"] = {
        name: v.attrs["units"] for name, v in fields.items() if "units" in v.attrs
    }
    return table
