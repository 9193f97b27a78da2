"""Names the channels of a space, and finds the vectors and tensors among them."""

import itertools
from collections.abc import Sequence
from typing import Any

from banach.spec.space import Space
from banach.tools.draft.arrays import Array
from banach.tools.draft.coordinates import base_name
from banach.tools.draft.roles import Layout

#: More names than this would not leave a spec short. The model keeps them all the same.
_MOST_NAMES = 200


def channel_settings(
    layouts: Sequence[Layout], axes: Sequence[str], *, always_named: bool
) -> dict[str, Any]:
    """The `channels`, `vectors` and `tensors` of a space.

    Args:
        layouts: The arrays whose channels are joined.
        axes: The names of the domain's axes, in order.
        always_named: Whether to name the channel of a lone array after its key.
    """
    by_array = [_names(layout, axes) for layout in layouts]
    names = [name for each in by_array for name in each]
    has_key = always_named and len(names) == 1 and layouts[0].array.key
    is_named = len(layouts) > 1 or _labels(layouts[0]) or has_key
    if not is_named or len(set(names)) < len(names) or len(names) > _MOST_NAMES:
        return {"channels": len(names)} if len(names) > 1 else {}

    settings: dict[str, Any] = {"channels": names}
    in_space = [
        each for each, layout in zip(by_array, layouts, strict=True) if layout.axes("space")
    ]
    for key, rank in (("vectors", 1), ("tensors", 2)):
        groups = {
            stem: components
            for each in in_space
            for stem, components in _groups(each, axes, rank).items()
            if stem not in names
        }
        if list(groups.values()) == [names]:
            # The space is one field, whose components the labels name. Its own name is enough.
            (stem,) = groups
            numbered = Space(domain={}, channels=len(names)).channel_names
            return {"channels": len(names), key: {stem: list(numbered)}}
        if groups:
            settings[key] = groups
    return settings


def _labels(layout: Layout) -> list[str]:
    """The names that the file gives along the axis of channels."""
    for axis in layout.axes("channel"):
        coordinate = layout.array.coordinate_of(axis)
        if coordinate is not None and coordinate.dtype.kind in "OUT":
            return [str(name) for name in coordinate.to_numpy()]
    return []


def _stem(array: Array) -> str:
    if array.is_table and array.columns:
        return array.columns[0].rstrip("0123456789._-= ") or array.side
    if array.key or array.data.name:
        return base_name(str(array.key or array.data.name))
    return array.side if array.in_several_files else array.files[0].stem


def _names(layout: Layout, axes: Sequence[str]) -> list[str]:
    labels, stem = _labels(layout), _stem(layout.array)
    if labels and set(labels) <= set(axes):
        return [f"{stem}_{label}" for label in labels]
    count = sum(layout.sizes("channel"))
    return labels or ([f"{stem}_{index}" for index in range(count)] if count > 1 else [stem])


def _groups(names: Sequence[str], axes: Sequence[str], rank: int) -> dict[str, list[str]]:
    """The channels named as every component of one field, such as velocity_x and velocity_y."""
    directions = ["".join(each) for each in itertools.product(axes, repeat=rank)]
    groups = {}
    for stem in dict.fromkeys(name.rpartition("_")[0] for name in names):
        components = [f"{stem}_{direction}" for direction in directions]
        if stem and len(components) > 1 and set(components) <= set(names):
            groups[stem] = components
    return groups
