"""Finds the parameters, static fields and forcing of a rollout among what the user gave."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from banach.components.arrays import KnownArray
from banach.errors import BanachError, suggest, under_key
from banach.io.entries import entries_in
from banach.io.known import Known
from banach.io.opening import LabelledArray
from banach.io.patterns import files_of
from banach.model.inputs import Inputs, holds
from banach.spaces.labels import Labels
from banach.spaces.step_labels import known_labels
from banach.spaces.stepping import KNOWN_ROLES
from banach.spec.model import Spec

_HOW_TO_GIVE = {
    "parameters": "--parameter NAME=VALUE or --parameters TABLE (in Python, `parameters=`)",
    "static": "--static FILE (in Python, `static=`)",
    "forcing": "--forcing FILE (in Python, `forcing=`)",
}


def known_arrays(spec: Spec, inputs: Inputs) -> dict[str, list[Known]]:
    """For each role, an array for each one that the model was trained with.

    It is taken from what was given for the role, or else from beside the start's states. A static
    field that all training runs shared is, failing both, read from the training file.
    """
    found = {}
    for role in KNOWN_ROLES:
        with under_key(role):
            found[role] = _arrays_for(role, spec, inputs)
    return found


def _arrays_for(role: str, spec: Spec, inputs: Inputs) -> list[Known]:
    problem, given = spec.problem, inputs.known.get(role, ())
    all_names = getattr(problem.stepping, role)
    if given and not all_names:
        raise BanachError("the model was trained with none", hint="leave it out")
    if not all_names:
        return []
    if problem.stepping is None or problem.input.labels is None:
        raise BanachError("the model does not know what its data were called", hint="train again")
    trained = known_labels(problem.stepping, problem.input.labels, problem.output.channels, role)
    _check_names(given, {*all_names, *(each.arrays[0].name for each in trained)})

    stored, first = spec.data.stored_known(role), 0
    arrays, used = [], set[int]()
    for index, labels in enumerate(trained):
        columns = slice(first, first + len(labels.channels))
        names = all_names[columns]
        keys = [labels.arrays[0].name, *names] if len(names) == 1 else [labels.arrays[0].name]
        like = stored[index] if len(stored) == len(trained) else None
        # These are tried one at a time, so a file is opened only if nothing before it will do.
        candidates = chain(
            ((each, _named(each, keys, names)) for each in given),
            ((each, _unnamed(each, len(trained), role, all_names, columns)) for each in given),
            ((each, _named(each, keys, names)) for each in inputs.beside),
        )
        source, array = next((pair for pair in candidates if pair[1] is not None), (None, None))
        if array is not None:
            array = _like_training(array, like, labels)
        elif role == "static" and like and _is_shared(like, labels):
            array = LabelledArray.stored(like)
        else:
            raise BanachError(
                f"the model also needs {', '.join(map(repr, names))}",
                hint=f"store it beside the start's states, or give {_HOW_TO_GIVE[role]}",
            )
        arrays.append(Known(array, names, labels))
        used.add(id(source))
        first += len(names)
    for each in given:
        if id(each) not in used:
            what = str(each) if isinstance(each, Path) else "what was given"
            message = f"{what} is not used: it holds none of {', '.join(all_names)} by name"
            raise BanachError(message, hint="name its arrays or columns as in training")
    return arrays


def _check_names(given: Sequence[Any], names: set[str]) -> None:
    """A misspelt name must not leave the value in the start's file in force."""
    for name in (name for each in given if isinstance(each, dict) for name in each):
        if name not in names:
            hint = suggest(name, sorted(names - {""}), "names")
            raise BanachError(f"the model has no {name!r}", hint=hint)


def _named(source: Any, keys: Sequence[str], names: tuple[str, ...]) -> LabelledArray | None:
    """The array that a file or a Python object holds under one of `keys`, or by its channels."""
    if isinstance(source, Path):
        key = next((key for key in keys if holds(source, [key])), None)
        if key is not None:
            return LabelledArray.in_files(source, key)
        table = _table_key(source)
        if table is None or not holds(source, names):
            return None
        return LabelledArray.in_files(source, table, columns=names)
    if isinstance(source, pd.DataFrame):
        has_all = set(names) <= set(source.columns)
        return replace(LabelledArray.of(source), columns=names) if has_all else None
    if isinstance(source, xr.DataArray):
        source = {**source.coords, source.name: source}
    if not isinstance(source, Mapping):
        return None
    for key in keys:
        if key and key in source:
            return LabelledArray.of(source[key], key)
    lacking = [name for name in names if name not in source]
    if len(lacking) == len(names):
        return None
    if lacking:
        message = f"expected {', '.join(names)} together, found no {lacking[0]!r}"
        raise BanachError(message, hint="they were one array in training, so give all of them")
    parts = xr.broadcast(*(xr.DataArray(source[name]) for name in names))
    return LabelledArray.of(xr.concat(parts, pd.Index(names, name="channel"), coords="minimal"))


def _unnamed(
    source: Any, arrays: int, role: str, all_names: tuple[str, ...], columns: slice
) -> LabelledArray | None:
    """An array with no name is the role's only one, or else has a column for each parameter."""
    if isinstance(source, dict | xr.Dataset):
        return None
    if isinstance(source, Path):
        return LabelledArray.in_files(source) if arrays == 1 else None
    if arrays == 1:
        return LabelledArray.of(source)
    if role != "parameters" or isinstance(source, pd.DataFrame | pd.Series):
        return None
    table = np.atleast_2d(source)
    if table.shape[1] > len(all_names):
        raise BanachError(
            f"expected a column for each of {', '.join(all_names)}, found {table.shape[1]} columns",
            hint="give an array of shape (run, parameter), or a dict of arrays by name",
        )
    values = table[:, columns]
    return LabelledArray.of(values, axes=("sample", "channel")) if values.size else None


def _table_key(file: Path) -> str | None:
    """The key of a file's whole table, if it holds one."""
    entries = entries_in(files_of(file)[0])
    key = next(iter(entries), None)
    return key if key is not None and isinstance(entries[key], pd.DataFrame) else None


def _is_shared(stored: KnownArray, labels: Labels) -> bool:
    is_one_file = isinstance(stored.file, Path) and len(files_of(stored.file)) == 1
    return is_one_file and "sample" not in labels.arrays[0].axes


def _like_training(
    array: LabelledArray, stored: KnownArray | None, labels: Labels
) -> LabelledArray:
    """With the training array's settings, if it is stored under the same key with as many axes."""
    if stored is None or not stored.key or array.name != labels.arrays[0].name:
        return array
    array = replace(array, missing=stored.missing)
    if array.pieces[0].content.ndim != len(labels.arrays[0].axes):
        return array
    axis_of = dict(zip(labels.arrays[0].dimensions, labels.arrays[0].axes, strict=True))
    # One entry of another axis, such as a level, is taken again. Runs and times are all read.
    select = {
        name: choice
        for name, choice in stored.select.items()
        if isinstance(choice, int) and axis_of.get(name, name) != "sample"
    }
    return replace(array, axes=stored.axes, select=select)
