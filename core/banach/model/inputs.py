"""Reads new inputs for a trained operator, in the standard layout or in its training data's."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from banach.components.arrays import StoredArray
from banach.data.functions import Functions
from banach.errors import BanachError
from banach.geometry.point_sets import PointSet
from banach.io.arrays import Part, assemble, order_of, read_points
from banach.io.old_entries import entries_in, find_entry
from banach.io.screening import check_range
from banach.model.metadata import Metadata
from banach.operator.operator import Operator
from banach.spaces.layouts import spatial_axes, standard_order

_log = logging.getLogger(__name__)


def parts_in(
    metadata: Metadata, files: Sequence[Path], keys: Sequence[str], axes: Sequence[str] | None
) -> tuple[list[Part], Part | None]:
    """The inputs in some files, and their points. By default the keys are the training data's."""
    stored = metadata.spec.data.stored_input()
    held = [entries_in(file).keys() for file in files]
    if keys:
        chosen: Sequence[str | None] = keys
    elif len(files) == 1 and stored and all(array.key in held[0] for array in stored):
        chosen = [array.key for array in stored]
    elif len(files) == len(stored):
        chosen = [a.key if a.key in found else None for a, found in zip(stored, held, strict=True)]
    else:
        chosen = [None] * len(files)
    if len(files) not in (1, len(chosen)):
        raise BanachError(f"expected one --key for each of the {len(files)} input files")
    located = zip(files if len(files) > 1 else [files[0]] * len(chosen), chosen, strict=True)
    parts = [Part([find_entry(file, key)], axes, key=key) for file, key in located]
    points = next((array.points for array in stored if array.points), None)
    if points is None or points.key not in held[0]:
        return parts, None
    return parts, Part([find_entry(files[0], points.key)], points.axes, _within_samples(points))


def read_inputs(
    operator: Operator, metadata: Metadata, parts: Sequence[Part], points: Part | None
) -> tuple[Functions, Sequence[str]]:
    """The functions in `parts`, and the first part's axes."""
    space, stored = operator.input, metadata.spec.data.stored_input()
    trained_on: Sequence[StoredArray | None] = (
        stored if len(stored) == len(parts) else [None] * len(parts)
    )
    parts = [
        _ordered(operator, *each, len(parts) == 1) for each in zip(parts, trained_on, strict=True)
    ]
    functions, _ = assemble(parts, space, _points(operator, points))
    check_range(functions, operator.hardware.dtype)
    return functions, parts[0].axes or ()


def _points(operator: Operator, points: Part | None) -> PointSet | None:
    space, trained = operator.input, operator.sampling.input
    if points and space.layout == "grid":
        raise BanachError("this model takes its input on a grid, not at points")
    if points or space.layout == "grid":
        return points and read_points(points, space.domain)
    if not isinstance(trained, PointSet):
        raise BanachError("each input has its own points", hint="give them with --input-points")
    _log.warning("The input is taken to be at the %s of training, in their order.", trained)
    return trained


def _ordered(operator: Operator, part: Part, stored: StoredArray | None, alone: bool) -> Part:
    """`part`, with its axes settled and what training selected."""
    order = part.axes or _order(operator, part, stored, alone)
    select = _selection(operator, stored, order, part.entries[0].shape)
    return replace(part, axes=order, select=select, missing=stored and stored.missing)


def _order(
    operator: Operator, part: Part, stored: StoredArray | None, alone: bool
) -> Sequence[str]:
    space, entry, stated = operator.input, part.entries[0], stored and stored.axes
    standard = tuple(
        order_of(replace(part, select=_within_samples(stored)), space, ("sample",), alone=alone)
    )
    if entry.axes and set(spatial_axes(space)) <= set(entry.axes):  # the file names them
        return entry.axes if entry.axes == stated else standard
    if alone and len(entry.shape) == len(standard_order(space)) - 1:
        return standard_order(space)[1:]
    if not stated or stated == standard or len(stated) != len(entry.shape):
        return standard
    # The training file had another order, and this one may well have it too.
    possible = [order for order in (standard, stated) if len(order) == len(entry.shape)]
    fitting = [
        order
        for order in possible
        if tuple(entry.shape[order.index(n)] for n in spatial_axes(space) if n in order)
        == operator.sampling.input.shape
    ]
    if possible == [stated] or (
        fitting == [stated] and stored and stored.key == part.key is not None
    ):
        return stated
    if fitting == [standard]:
        return standard
    raise BanachError(
        f"an array of shape {entry.shape} may have the axes ({', '.join(standard)}) or, "
        f"like the training file, ({', '.join(stated)})",
        hint=f"say which with --axes {','.join(standard)} or --axes {','.join(stated)}",
    )


def _selection(
    operator: Operator, stored: StoredArray | None, order: Sequence[str], shape: Sequence[int]
) -> dict[str, int | str]:
    """What training selected, where it applies. A mere stride does not: any resolution will do."""
    spatial, selection = spatial_axes(operator.input), {}
    for name, choice in _within_samples(stored).items():
        if (
            len(order) != len(shape)
            or name not in order
            or (name in spatial and str(choice).startswith("::"))
        ):
            continue
        if name in spatial:
            size = shape[order.index(name)]
            if size == operator.sampling.input.shape[spatial.index(name)]:
                continue
            _log.warning("As in training, only %s of the axis %s is used.", choice, name)
        selection[name] = choice
    return selection


def _within_samples(stored: Any) -> dict[str, int | str]:
    return {
        name: each for name, each in (stored.select if stored else {}).items() if name != "sample"
    }
