"""Settles the axes of a new input's array, from its labels and from the training arrays."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from banach.components.arrays import StoredArray
from banach.errors import BanachError
from banach.geometry.point_sets import PointSet
from banach.io.arranging import axes_of_new
from banach.io.axes import is_unnamed, within_samples
from banach.io.opening import LabelledArray
from banach.model.start_axes import over_time
from banach.operator.operator import Operator
from banach.spaces.labels import ArrayLabels
from banach.spaces.layouts import GRID_INDICES, spatial_axes, unsigned
from banach.spaces.types import Field
from banach.spec.model import Spec

_log = logging.getLogger(__name__)


def given_space(spec: Spec) -> Field:
    """The space of the arrays that a user gives: the input's or, for trajectories, one state's."""
    return spec.problem.output if spec.problem.stepping else spec.problem.input


def like_training(
    operator: Operator,
    spec: Spec,
    array: LabelledArray,
    stored: StoredArray | None,
    known: ArrayLabels | None,
    is_alone: bool,
) -> LabelledArray:
    """The array with its axes settled, and with the settings of the training array that apply."""
    first = array.pieces[0]
    if stored is not None:
        columns = stored.columns or ()
        has_columns = isinstance(first.content, pd.DataFrame) and set(columns) <= set(first.content)
        array = replace(
            array,
            select=within_samples(stored.select),
            missing=stored.missing,
            columns=stored.columns if has_columns else None,
            coordinates={
                a: key for a, key in stored.coordinates.items() if key in first.neighbours
            },
        )
    if spec.problem.stepping is not None:
        array = over_time(array, spec.problem.output, spec.problem.stepping.history, known)
    if array.axes is None:
        trained_axes = (stored.axes if stored else None) or (known.axes if known else None)
        same_key = bool(array.name) and array.name == (
            stored.key if stored else known and known.name
        )
        array = replace(
            array, axes=_axes(operator, spec, array, known, trained_axes, same_key, is_alone)
        )
    return replace(array, select=_selection(operator, array))


def _axes(
    operator: Operator,
    spec: Spec,
    array: LabelledArray,
    known: ArrayLabels | None,
    trained: Sequence[str] | None,
    has_training_key: bool,
    is_alone: bool,
) -> Sequence[str]:
    """The axes that the array's labels give. With none, the standard order or training's."""
    space, content = given_space(spec).without_features(), array.pieces[0].content
    if trained is not None and set(trained) & set(GRID_INDICES) and len(trained) == content.ndim:
        return trained
    if (
        set(trained or ()) == {"sample", "channel"}
        and space.layout == "points"
        and content.ndim == 1
    ):
        return ("channel",) if space.channels > 1 else ("sample",)
    names = [] if isinstance(content, pd.DataFrame) else content.dims
    is_named = bool(names) and not any(map(is_unnamed, names))
    if space.by_position:
        is_named = is_named and set(spatial_axes(space)) <= set(names)
    could_be_trained = trained is not None and len(trained) == content.ndim and not is_named
    if (
        trained is not None
        and could_be_trained
        and space.layout == "points"
        and "point" not in trained
    ):
        return trained  # parameters beside a shape
    try:
        standard = axes_of_new(array, space, known, is_alone=is_alone)
    except BanachError:
        if trained is None or not could_be_trained:
            raise
        return trained
    if trained is None or not could_be_trained or len(standard) != content.ndim:
        return standard
    if unsigned(trained) == standard:
        return trained if has_training_key else standard
    # The training file had another order, and this one may well have it too.
    channels = space.channels if is_alone else None
    fitting = [
        order for order in (standard, trained) if _fits(operator, order, content.shape, channels)
    ]
    if fitting == [standard] or (
        fitting == [trained]
        and (has_training_key or "sample" not in standard or "channel" in standard)
    ):
        return fitting[0]
    raise BanachError(
        f"an array of shape {content.shape} may have the axes ({', '.join(standard)}) or, "
        f"like the training file, ({', '.join(trained)})",
        hint=f"say which with --axes {','.join(standard)} or --axes {','.join(trained)}",
    )


def _fits(
    operator: Operator, order: Sequence[str], shape: Sequence[int], channels: int | None
) -> bool:
    """Whether an array with these axes has the training mesh's shape and any given `channels`."""
    sizes = dict(zip(unsigned(order), shape, strict=True))
    if channels is not None and sizes.get("channel", 1) != channels:
        return False
    return all(sizes.get(name) == size for name, size in _trained_sizes(operator).items())


def _trained_sizes(operator: Operator) -> dict[str, int]:
    """The length of each spatial axis of the training inputs, unless each had its own points."""
    mesh = operator.sampling.input
    if operator.input.layout == "points" and not isinstance(mesh, PointSet):
        return {}
    return dict(zip(spatial_axes(operator.input), mesh.shape, strict=True))


def _selection(operator: Operator, array: LabelledArray) -> dict[str, int | str]:
    """What training selected, where it applies. A mere stride does not: any resolution will do."""
    axes, shape = unsigned(array.axes or ()), array.pieces[0].content.shape
    sizes = dict(zip(axes, shape, strict=False))
    trained = _trained_sizes(operator)
    selection = {}
    for name, choice in array.select.items():
        if name not in axes:
            continue
        if name in trained:
            if sizes.get(name) == trained[name] or str(choice).startswith("::"):
                continue
            _log.warning("As in training, only %s of the axis %s is used.", choice, name)
        selection[name] = choice
    return selection
