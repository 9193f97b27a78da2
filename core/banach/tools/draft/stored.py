"""Writes how an array is stored, as the settings that name it in a spec."""

from typing import Any

from banach.io.axes import is_unnamed, role_of
from banach.tools.draft.naming import name_axes
from banach.tools.draft.roles import Layout
from banach.tools.draft.sides import Side
from banach.tools.draft.times import times_of


def stored_array(side: Side, layout: Layout) -> dict[str, Any]:
    """The settings that name one array in a spec, less what its labels already say."""
    array = layout.array
    names: dict[int, str] = {}
    coordinates: dict[str, str | None] = {}
    if side.points:
        names = dict.fromkeys(layout.axes("space"), "point")
    else:
        for place, axis in name_axes(layout).items():
            names[place] = axis.name
            if axis.line is not None and axis.is_sure and not axis.line.is_index:
                coordinates[axis.name] = axis.line.key
    times = times_of(layout) if layout.axes("time") else None
    if times is not None:
        coordinates["time"] = times.key
    axes = [
        f"unused{place}" if role == "single" else names.get(place, str(role))
        for place, role in enumerate(layout.roles)
    ]
    if axes[-1:] == [f"unused{len(axes) - 1}"] and "channel" not in axes:
        axes[-1] = "channel"
    domain = ["point"] if side.points else [axis.name for axis in side.grid]
    is_implied = _labels_give(layout, axes) or _is_standard(side, layout, axes, domain)
    elsewhere = {name: key for name, key in coordinates.items() if key not in (None, name)}
    return {
        "file": list(array.file) if isinstance(array.file, tuple) else array.file,
        "key": array.key,
        "columns": list(array.columns) if array.columns else None,
        "axes": None if is_implied else axes,
        "coordinates": elsewhere or None,
        "points": side.points.setting if side.points and layout.axes("space") else None,
    }


def _labels_give(layout: Layout, axes: list[str]) -> bool:
    dimensions = [str(name) for name in layout.array.data.dims]
    return all(
        axis in (dimension, role_of(dimension)) or (role == "single" and not is_unnamed(dimension))
        for axis, dimension, role in zip(axes, dimensions, layout.roles, strict=True)
    )


def _is_standard(side: Side, layout: Layout, axes: list[str], domain: list[str]) -> bool:
    """Whether the axes are in the documented order, and no other order would fit the shape."""
    array = layout.array
    is_plain = len(side.layouts) == 1 and not array.in_several_files
    has_no_names = all(is_unnamed(name) or name == "sample" for name in array.data.dims)
    in_order = axes in (["sample", *domain], ["sample", *domain, "channel"])
    return is_plain and has_no_names and in_order and array.shape[0] not in array.shape[1:]
