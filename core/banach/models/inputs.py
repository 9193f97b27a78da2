"""Reads new inputs for a trained operator, in the standard layout or in its training data's."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from banach.components.arrays import StoredArray
from banach.data.arrays import Part, assemble, order_of, read_points
from banach.data.entries import entries_in, find_entry
from banach.data.functions import Clouds, Functions
from banach.data.screening import check_range
from banach.errors import BanachError
from banach.numerics.meshes import Cloud
from banach.spaces.layouts import spatial_axes, standard_order

if TYPE_CHECKING:
    from banach.models.operator import Operator

_log = logging.getLogger(__name__)


def parts_in(
    operator: "Operator", files: Sequence[Path], keys: Sequence[str], axes: Sequence[str] | None
) -> tuple[list[Part], Part | None]:
    """The inputs in some files, and their points. By default the keys are the training data's."""
    stored = operator.problem.source.stored_input()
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
    parts = [Part([find_entry(file, key)], axes) for file, key in located]
    points = next((array.points for array in stored if array.points), None)
    if points is None or points.key not in held[0]:
        return parts, None
    return parts, Part([find_entry(files[0], points.key)], points.axes, _within_samples(points))


def read_inputs(
    operator: "Operator", parts: Sequence[Part], points: Part | None
) -> tuple[Functions, Sequence[str]]:
    """The functions in `parts`, and the first part's axes."""
    space, stored = operator.problem.input, operator.problem.source.stored_input()
    trained_on: Sequence[StoredArray | None] = (
        stored if len(stored) == len(parts) else [None] * len(parts)
    )
    parts = [
        _ordered(operator, *each, len(parts) == 1) for each in zip(parts, trained_on, strict=True)
    ]
    functions, _ = assemble(parts, space, _points(operator, points))
    check_range(functions, operator.hardware.precision)
    return functions, parts[0].axes or ()


def _points(operator: "Operator", points: Part | None) -> Cloud | Clouds | None:
    space, trained = operator.problem.input, operator.sampling.input
    if points and space.layout == "grid":
        raise BanachError("this model takes its input on a grid, not at points")
    if points or space.layout == "grid":
        return points and read_points(points, space.domain)
    if not isinstance(trained, Cloud):
        raise BanachError("each input has its own points", hint="give them with --input-points")
    _log.warning("The input is taken to be at the %s of training, in their order.", trained)
    return trained


def _ordered(operator: "Operator", part: Part, stored: StoredArray | None, alone: bool) -> Part:
    """`part` with its axes settled. A file like the training file may well have its order."""
    space, entry = operator.problem.input, part.entries[0]
    part = replace(part, missing=stored and stored.missing)
    standard = order_of(part, space, ("sample",), alone=alone)
    like_training = stored and (stored.axes or (entry.axes and stored.select and standard))
    if (
        alone
        and not part.axes
        and len(entry.shape) == len(standard_order(space)) - 1
        and not entry.axes
    ):
        return replace(part, axes=standard_order(space)[1:])
    orders = [order for order in (part.axes or like_training, standard) if order]
    orders = list(dict.fromkeys(tuple(o) for o in orders if len(o) == len(entry.shape)))
    if len(orders) > 1:
        sizes = [dict(zip(order, entry.shape, strict=True)) for order in orders]
        shapes = [tuple(size.get(name) for name in spatial_axes(space)) for size in sizes]
        if shapes.count(operator.sampling.input.shape) != 1:
            options = " or ".join(f"--axes {','.join(order)}" for order in orders)
            raise BanachError(
                f"an array of shape {entry.shape} may have the axes ({', '.join(orders[1])}) or, "
                f"like the training file, ({', '.join(orders[0])})",
                hint=f"say which with {options}",
            )
        orders = [orders[shapes.index(operator.sampling.input.shape)]]
    order = orders[0] if orders else standard
    return replace(part, axes=order, select=_selection(operator, stored, order, entry.shape))


def _selection(
    operator: "Operator", stored: StoredArray | None, order: Sequence[str], shape: Sequence[int]
) -> dict[str, int | str]:
    """What training selected, where it applies. A mere stride does not: any resolution will do."""
    spatial, selection = spatial_axes(operator.problem.input), {}
    for name, choice in _within_samples(stored).items():
        if name not in order or (name in spatial and str(choice).startswith("::")):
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
