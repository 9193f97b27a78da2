"""Sorts trajectories from Python into states, parameters, static fields and forcing."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, final

import numpy as np
import pandas as pd
import xarray as xr

from banach.errors import BanachError, suggest
from banach.io.axes import is_unnamed, role_of
from banach.io.opening import LabelledArray, arrays_in, is_labelled, names_for
from banach.spaces.layouts import spatial_axes
from banach.spaces.stepping import KNOWN_ROLES
from banach.spaces.types import Field

_log = logging.getLogger(__name__)


@final
@dataclass(frozen=True, eq=False)
class PythonRuns:
    """Trajectories in NumPy, xarray or pandas.

    Attributes:
        states: One array, a Dataset or dict of some, or a list with one for each run.
        known: For each of the `KNOWN_ROLES`, its arrays by name.
        vectors: The names of those that the spec declares to be vectors.
    """

    states: Any
    known: Mapping[str, Mapping[str, Any]]
    vectors: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: Any, sections: Mapping[str, Any]) -> Self:
        """From the states alone, a dict with `states` and any known roles, or a Dataset.

        A Dataset's variables have the roles that the spec's `data` gives them by key. If it names
        none, each has the role that its axes show.
        """
        if isinstance(data, dict) and "states" in data:
            for role in data.keys() - {"states", *KNOWN_ROLES}:
                hint = suggest(role, ("states", *KNOWN_ROLES), "keys")
                raise BanachError(f"unknown key {role!r}", hint=hint, key=("data",))
            return cls(data["states"], {r: _by_name(data.get(r, {}), r) for r in KNOWN_ROLES})
        if not isinstance(data, xr.Dataset):
            return cls(data, {role: {} for role in KNOWN_ROLES})
        written = sections["data"] if isinstance(sections.get("data"), dict) else {}
        entries = {role: _entries(written.get(role)) for role in ("states", *KNOWN_ROLES)}
        names = {role: [entry["key"] for entry in each] for role, each in entries.items()}
        for name in (name for each in names.values() for name in each if name not in data):
            hint = suggest(name, map(str, data.variables), "variables")
            raise BanachError(f"the Dataset has no {name!r}", hint=hint, key=("data",))
        found = _by_axes(data, sections.get("input", {}), names)
        if any(role in written for role in KNOWN_ROLES):
            found |= {role: names[role] for role in KNOWN_ROLES}
        used = {name for each in found.values() for name in each}
        if unused := [repr(name) for name in data if name not in used]:
            _log.warning("These variables are not used: %s.", ", ".join(unused))
        vectors = [e["key"] for each in entries.values() for e in each if e.get("vector")]
        known = {role: {name: data[name] for name in found[role]} for role in KNOWN_ROLES}
        return cls(data[found["states"]], known, tuple(vectors))

    def channel_names(self, role: str, rank: int) -> dict[str, tuple[str, ...]]:
        """For each array of a role, the names of its channels. A state has `rank` spatial axes."""
        most_axes = {"parameters": 1, "static": 1 + rank, "forcing": 2 + rank}[role]
        names = {}
        for name, array in self.known[role].items():
            dimensions = map(str, getattr(array, "dims", ()))
            counts = [array.sizes[each] for each in dimensions if role_of(each) == "channel"]
            if not is_labelled(array) and np.ndim(array) > most_axes:
                counts = [np.shape(array)[-1]]
            count = counts[0] if counts else 1
            names[name] = (name,) if count == 1 else tuple(f"{name}_{i}" for i in range(count))
        return names

    def state_arrays(self, space: Field) -> list[LabelledArray]:
        """The states' arrays, whose channels are joined."""
        states = self.states
        # A list of arrays with different names holds channels. Any other holds runs.
        if isinstance(states, list) and len({getattr(each, "name", None) for each in states}) == 1:
            runs = [LabelledArray.of(each) for each in states]
            arrays = [replace(runs[0], pieces=[run.pieces[0] for run in runs])]
        else:
            arrays = arrays_in(states, names_for(space))
        one_run = ("time", *spatial_axes(space), *(["channel"] if space.channels > 1 else []))
        first = arrays[0].pieces[0].content
        if len(arrays) == 1 and first.ndim == len(one_run) and not is_labelled(states):
            return [replace(arrays[0], axes=one_run)]
        return arrays


def are_runs(data: Any, sections: Mapping[str, Any]) -> bool:
    """Whether Python `data` are trajectories, and not the inputs and the outputs of pairs."""
    if isinstance(data, tuple):
        return False
    written, space = (sections.get(name) for name in ("data", "input"))
    settings = written if isinstance(written, dict) else {"kind": written}
    is_declared = str(settings.get("kind")).startswith("trajector") or "history" in settings
    if is_declared or sections.get("step") or (isinstance(data, dict) and "states" in data):
        return True
    if isinstance(data, xr.Dataset | xr.DataArray) and not all(map(is_unnamed, data.dims)):
        return "time" in map(role_of, map(str, data.dims))
    if isinstance(data, list) or not isinstance(space, dict) or space != sections.get("output"):
        return False
    channels = space.get("channels", 1)
    has_channels = len(channels) > 1 if isinstance(channels, list) else channels != 1
    return getattr(data, "ndim", 0) == 2 + len(space.get("domain", ())) + has_channels


def _by_name(given: Any, role: str) -> dict[str, Any]:
    if role == "forcing" and isinstance(given, pd.DataFrame):
        clocks = [column for column in given if role_of(str(column)) == "time"][:1]
        given = given.set_index(clocks) if clocks else given
    if isinstance(given, Mapping | pd.DataFrame):
        return {str(name): given[name] for name in given}
    return {str(getattr(given, "name", None) or role): given}


def _entries(written: Any) -> list[dict[str, Any]]:
    """What a spec lists for a role, as entries with a `key`. A bare name is a key."""
    is_one = isinstance(written, str) or (
        isinstance(written, dict) and {"file", "key"} & {*written}
    )
    listed = [written] if is_one else list(written or ())
    entries = [each if isinstance(each, dict) else {"key": each} for each in listed]
    return [
        entry | {"key": key}
        for entry in entries
        for key in ([entry["key"]] if entry.get("key") else entry.get("columns") or ())
    ]


def _by_axes(
    data: xr.Dataset, space: Mapping[str, Any], named: Mapping[str, list[str]]
) -> dict[str, list[str]]:
    """A Dataset's numeric variables by role. The states are those named, or else all fields."""
    found: dict[str, list[str]] = {role: [] for role in ("states", *KNOWN_ROLES)}
    channels = space.get("channels")
    states = named["states"]
    if not states and isinstance(channels, list) and set(channels) <= set(data):
        states = channels
    for name, variable in data.items():
        roles = {role_of(str(dimension)) for dimension in variable.dims}
        is_field = bool(roles - {"sample", "time", "channel"}) or not space.get("domain")
        if name in states or variable.dtype.kind not in "biuf":
            continue
        if "time" not in roles:
            found["static" if is_field and space.get("domain") else "parameters"].append(str(name))
        elif is_field and not states and name not in named["forcing"]:
            found["states"].append(str(name))
        elif named["forcing"] or not is_field:
            found["forcing"].append(str(name))
    return found | {"states": states or found["states"]}
