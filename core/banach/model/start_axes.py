"""Says which axes the states have that a rollout starts from."""

from dataclasses import replace

import pandas as pd

from banach.io.axes import is_unnamed
from banach.io.opening import LabelledArray
from banach.spaces.labels import ArrayLabels
from banach.spaces.layouts import spatial_axes
from banach.spaces.types import Field


def over_time(
    array: LabelledArray, state: Field, history: int, trained: ArrayLabels | None
) -> LabelledArray:
    """An array of states with all of its times selected, and its axes if it has no labels.

    Like training's, an unlabelled array has the axes (sample, time, domain axes, channel). If it
    has only one of the first two, that is time for a model with a history, and otherwise samples.
    """
    names = dict(zip(trained.dimensions, trained.axes, strict=True)) if trained else {}
    select = {
        name: choice for name, choice in array.select.items() if names.get(name, name) != "time"
    }
    array = replace(array, select=select | {"time": ":"})
    content, spatial = array.pieces[0].content, spatial_axes(state)
    if array.axes is not None or isinstance(content, pd.DataFrame) or trained is None:
        return array
    is_standard = trained.axes[: 2 + len(spatial)] == ("sample", "time", *spatial)
    is_one_run = trained.axes[: 1 + len(spatial)] == ("time", *spatial) and history > 1
    is_plain = set(trained.axes) <= {"sample", "time", *spatial, "channel"}
    if not ((is_standard or is_one_run) and is_plain and all(map(is_unnamed, content.dims))):
        return array
    own = (
        []
        if state.labels is None
        else [state.labels.arrays[c.array] for c in state.labels.channels]
    )
    has_channels = own.count(trained) > 1 or (
        content.ndim > len(spatial) and content.shape[-1] == 1
    )
    inner = (*spatial, "channel") if has_channels else spatial
    leading = {0: (), 1: ("time",) if history > 1 else ("sample",), 2: ("sample", "time")}
    outer = leading.get(content.ndim - len(inner))
    return array if outer is None else replace(array, axes=(*outer, *inner))
