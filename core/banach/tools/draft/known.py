"""Finds what an array beside the states is: parameters, a static field or a forcing."""

import itertools
from typing import Any

import numpy as np

from banach.errors import BanachError
from banach.io.axes import role_of
from banach.tools.draft.arrays import Array
from banach.tools.draft.channels import channel_settings
from banach.tools.draft.naming import name_axes
from banach.tools.draft.roles import Layout, question
from banach.tools.draft.shape_parts import file_setting
from banach.tools.draft.sides import Side
from banach.tools.draft.stored import stored_array

#: An axis that matches none of the states' holds channels, if it is no longer than this.
_MOST_CHANNELS = 64


def describe_known(array: Array, states: Side) -> tuple[str, dict[str, Any]]:
    """The key of `data` under which an array belongs, and the settings that name it there.

    It is a `forcing` if it changes in time. Otherwise it is `static` if it has the states' axes in
    space, and holds `parameters` if it has none.
    """
    field = (states.fields or states.layouts)[0]
    own = _axes_of(field, states)
    axes = _matched_axes(array, field, own)
    spatial = [own[place] for place in field.axes("space")]
    if 0 < len(set(axes) & set(spatial)) < len(spatial):
        raise BanachError(
            f"{array} has the axes ({', '.join(axes)}), and so lacks some of the states' axes",
            hint=f"repeat it along all of {', '.join(spatial)}",
        )
    if "time" in axes and changes_in_time(array, axes.index("time")):
        role = "forcing"
    else:
        role = "static" if set(axes) & set(spatial) else "parameters"

    settings: dict[str, Any] = {"file": file_setting(array.file), "key": array.key}
    dimensions = [str(name) for name in array.data.dims]
    if not all(axis in (name, role_of(name)) for axis, name in zip(axes, dimensions, strict=True)):
        settings["axes"] = axes
    coordinates = stored_array(states, field)["coordinates"] or {}
    if set(coordinates) & set(axes):
        settings["coordinates"] = {name: key for name, key in coordinates.items() if name in axes}
    return role, settings | _channels(array, axes, [axis.name for axis in states.grid] or spatial)


def changes_in_time(array: Array, axis: int) -> bool:
    """Whether any value differs from the first along an axis. Padding does not count."""
    for data in array.in_each_file():
        name = data.dims[axis]
        first = data.isel({name: 0}).to_numpy()
        for frame in range(1, data.shape[axis]):
            values = data.isel({name: frame}).to_numpy()
            if np.any((values != first) & ~np.isnan(values)):
                return True
    return False


def _axes_of(field: Layout, states: Side) -> dict[int, str]:
    """What a spec calls the states' axes of runs, times and space, by their stored places."""
    names = {place: str(field.roles[place]) for place in field.axes("sample", "time")}
    if states.points:
        names |= dict.fromkeys(field.axes("space"), "point")
    else:
        names |= {place: axis.name for place, axis in name_axes(field).items()}
    return dict(sorted(names.items()))


def _matched_axes(array: Array, field: Layout, own: dict[int, str]) -> list[str]:
    """A name for each of the array's axes: by its label, or else by its length and its order."""
    by_label = {field.array.name_of(place): name for place, name in own.items()}
    options = []
    for axis, size in enumerate(array.shape):
        label = array.name_of(axis)
        known = label and (by_label.get(label) or role_of(label))
        if known or label in own.values():
            options.append([str(known or label)])
        elif size == 1:
            options.append([f"unused{axis}"])
        else:
            alike = [name for place, name in own.items() if field.array.shape[place] == size]
            options.append([*alike, "channel"] if size <= _MOST_CHANNELS else alike)
    readings = [list(each) for each in itertools.product(*options) if len(set(each)) == len(each)]
    spatial = {own[place] for place in field.axes("space")}

    def is_whole(reading: list[str]) -> bool:
        return spatial <= set(reading) or not spatial & set(reading)

    def is_in_order(reading: list[str]) -> bool:
        shared = [name for name in reading if name in own.values()]
        return shared == [name for name in own.values() if name in reading]

    for is_likely in (is_whole, lambda reading: "channel" not in reading, is_in_order):
        readings = list(filter(is_likely, readings)) or readings
    if len(readings) == 1:
        return _with_single_axes_named(readings[0])
    raise question(
        f"cannot tell how the axes of {array}, of shape {array.shape}, go with those of the "
        f"states, of shape {field.array.shape}",
        [
            "give --input-axes once for each --input, in the same order",
            *(f"for this one, it may be {','.join(reading)}" for reading in readings[:3]),
        ],
    )


def _with_single_axes_named(axes: list[str]) -> list[str]:
    """An axis of one entry, as MATLAB adds, is taken for one channel or for one run."""
    spare = iter(name for name in ("channel", "sample") if name not in axes)
    return [next(spare, axis) if axis.startswith("unused") else axis for axis in axes]


def _channels(array: Array, axes: list[str], spatial: list[str]) -> dict[str, Any]:
    """The array's `channels` and `vector`, if it has more than one channel."""
    if "channel" not in axes or array.shape[axes.index("channel")] == 1:
        return {}
    layout = Layout(array, [None] * len(axes))
    for place, axis in enumerate(axes):
        layout.roles[place] = "channel" if axis == "channel" else "single"
    count = array.shape[axes.index("channel")]
    names = channel_settings([layout], spatial, always_named=False)["channels"]
    if isinstance(names, int):
        return {"channels": count}
    stem = names[0].rpartition("_")[0]
    components = [f"{stem}_{axis}" for axis in spatial]
    # The reader can put them in the domain's order only if the file has these very names.
    labels = array.data[array.data.dims[axes.index("channel")]].to_numpy().tolist()
    is_vector = names == components or sorted(labels) == sorted(components)
    if is_vector and set(spatial) <= set(axes):
        return {"channels": components, "vector": True}
    return {"channels": names}
