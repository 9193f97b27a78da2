"""Brings the pieces of one array into Banach's order of axes, and checks that they agree."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np
import pandas as pd
import xarray as xr

from banach.errors import BanachError
from banach.io import tables
from banach.io.axes import inferred_axes, is_unnamed, stated_axes
from banach.io.cases import case_names
from banach.io.coordinates import header_order, same_positions
from banach.io.opening import LabelledArray, Piece
from banach.io.pieces import Selection, place_axis, select_entries, vector_beside
from banach.io.units import check_units
from banach.io.views import Joined, View
from banach.spaces.labels import ArrayLabels
from banach.spaces.layouts import check_order, spatial_axes
from banach.spaces.types import Field

_log = logging.getLogger(__name__)


@final
@dataclass(frozen=True)
class Arranged:
    """One array, ready to be read with the axes (*leading, channel, *spatial axes).

    Attributes:
        joined: Reads its values.
        labels: What it was called.
        selections: The entries and labels of each piece.
        cases: Each sample's name, if there are names.
    """

    joined: Joined
    labels: ArrayLabels
    selections: Sequence[Selection]
    cases: list[str] | None

    @property
    def first(self) -> Selection:
        return self.selections[0]


def arrange(
    array: LabelledArray,
    space: Field,
    leading: Sequence[str],
    known: ArrayLabels | None,
    *,
    is_alone: bool,
    may_be_one_sample: bool,
) -> Arranged:
    """Match an array's axes with a space's.

    Args:
        array: The array, in one or more pieces.
        space: The space of the functions in it.
        leading: The axes that count functions.
        known: What the array was called in the training data, if they have been read.
        is_alone: Whether the array has all of the space's channels.
        may_be_one_sample: Whether a single unlabelled piece may lack the sample axis.
    """
    wanted = (*leading, "channel", *spatial_axes(space))
    contents, categories = _as_arrays(array, space, known)
    selections: list[Selection] = []
    for piece, content in zip(array.pieces, contents, strict=True):
        with naming_file(piece, len(contents)):
            lacks_samples = may_be_one_sample or len(contents) > 1
            axes = _axes(array, piece, content, space, leading, known, is_alone, lacks_samples)
            content = _with_times(content, axes, array, piece)
            selection = select_entries(
                content, axes, array.select, wanted, use_labels=not space.by_position
            )
            _order_entries(selection, array, piece, space, known.headers if known else {})
            if selections:
                _match_first(selection, selections[0], wanted)
        selections.append(selection)
        if len(selections) == 1:
            known = ArrayLabels(
                name=array.name,
                dimensions=tuple(selection.dimensions.values()),
                axes=axes,
                headers=selection.headers,
                categories=categories,
            )
    assert known is not None
    views = [View(each.content.variable, each.kept, wanted, array.missing) for each in selections]
    return Arranged(Joined(views), known, selections, names_of_cases(array, selections))


def axes_of_new(
    array: LabelledArray, space: Field, known: ArrayLabels | None, *, is_alone: bool
) -> tuple[str, ...]:
    """What each axis of a new input's first piece is. It may be one sample."""
    first = replace(array, pieces=array.pieces[:1])
    (content,), _ = _as_arrays(first, space, known)
    return _axes(first, first.pieces[0], content, space, ("sample",), known, is_alone, True)


@contextmanager
def naming_file(piece: Piece, pieces: int) -> Iterator[None]:
    """Make an error say which of several files it is about."""
    try:
        yield
    except BanachError as error:
        if pieces > 1 and str(piece) not in error.message:
            error.message = f"{piece}: {error.message}"
        raise


def names_of_cases(array: LabelledArray, selections: Sequence[Selection]) -> list[str] | None:
    """Each sample's name: its own id, its file's name, or both where neither is enough alone."""
    if not selections[0].use_labels:
        return None
    counts = [len(each.kept.get("sample", [0])) for each in selections]
    ids = [_ids(each) for each in selections]
    own = [name for each in ids if each for name in each]
    if len(own) == sum(counts) and (len(selections) == 1 or len(set(own)) == len(own)):
        return own
    files = [piece.case for piece in array.pieces if piece.case is not None]
    if len(files) < len(selections):
        return None
    if max(counts) == 1:
        return files
    if not array.is_pattern:
        return None
    return [
        f"{file}/{name}"
        for file, names, count in zip(files, ids, counts, strict=True)
        for name in names or range(count)
    ]


def _ids(selection: Selection) -> list[str] | None:
    labels: Any = selection.labels("sample")
    return None if labels is None else case_names(labels)


def _as_arrays(
    array: LabelledArray, space: Field, known: ArrayLabels | None
) -> tuple[list[xr.DataArray], dict[str, tuple[str, ...]]]:
    """Each piece as an array, and the categories of any text columns."""
    frames = [piece.content for piece in array.pieces if isinstance(piece.content, pd.DataFrame)]
    text = tables.text_columns(frames[0]) if frames else []
    named = [*(array.columns or ()), array.name]
    categories = dict(known.categories) if known else tables.categories_in(frames, named)
    unused = [name for name in text if name not in categories]
    if unused and not (known or array.columns):
        _log.warning(
            "The text in %s is not used. To make a category of a column, list it under `columns`.",
            ", ".join(map(repr, unused)),
        )
    grid_axes = space.domain.names if space.layout == "grid" and not space.by_position else ()
    contents = []
    for piece in array.pieces:
        content = piece.content
        with naming_file(piece, len(array.pieces)):
            if isinstance(content, pd.DataFrame) and tables.is_long_form(content, grid_axes):
                content = tables.long_form_array(content, grid_axes, array.columns)
            elif isinstance(content, pd.DataFrame):
                content = tables.table_array(content, array.columns, categories)
            elif array.columns:
                raise BanachError("only a table has columns", key=("columns",))
        contents.append(content)
    return contents, categories


def _axes(
    array: LabelledArray,
    piece: Piece,
    content: xr.DataArray,
    space: Field,
    leading: Sequence[str],
    known: ArrayLabels | None,
    is_alone: bool,
    may_be_one_sample: bool,
) -> tuple[str, ...]:
    """What each axis of one piece is."""
    pairs = zip(known.dimensions, known.axes, strict=True) if known else ()
    names = {dimension: axis for dimension, axis in pairs if not is_unnamed(dimension)}
    if names and set(content.dims) == set(names) and not space.by_position:
        return tuple(names[str(dimension)] for dimension in content.dims)
    if array.axes is not None:
        check_order(array.axes, space)
        return stated_axes(content, array.axes, space)
    if (
        content.dims[-1:] == (tables.COLUMN,)
        and not is_alone
        and _lists_parameters(content, array, space, known)
    ):
        return "sample", "channel"
    axes = inferred_axes(
        content,
        space,
        leading,
        known=names,
        selected=array.select,
        is_alone=is_alone,
        may_be_one_sample=may_be_one_sample,
    )
    return axes if space.by_position else _by_lengths(axes, content, array, piece, space)


def _lists_parameters(
    table: xr.DataArray, array: LabelledArray, space: Field, known: ArrayLabels | None
) -> bool:
    """Whether a table beside other arrays has a column for each parameter, not for each point."""
    if known and known.axes:
        return "channel" in known.axes or len(known.axes) == 1
    headers = set(table[tables.COLUMN].values)
    return bool(array.columns or headers & set(space.names)) or len(spatial_axes(space)) != 1


def _by_lengths(
    axes: tuple[str, ...], content: xr.DataArray, array: LabelledArray, piece: Piece, space: Field
) -> tuple[str, ...]:
    """Unnamed axes, in the order that the lengths of coordinate vectors beside them demand."""
    places = [
        i
        for i, axis in enumerate(axes)
        if axis in space.domain.names and is_unnamed(content.dims[i])
    ]
    vectors = {axes[index]: vector_beside(piece, array, axes[index]) for index in places}
    axis_of = {vector.size: axis for axis, vector in vectors.items() if vector is not None}
    if sorted(axis_of) != sorted(content.shape[index] for index in places):
        return axes
    return tuple(axis_of[content.shape[i]] if i in places else axis for i, axis in enumerate(axes))


def _with_times(
    content: xr.DataArray, axes: Sequence[str], array: LabelledArray, piece: Piece
) -> xr.DataArray:
    """The piece with the times from a vector beside it, if it has none of its own."""
    dimension = dict(zip(axes, content.dims, strict=True)).get("time")
    if dimension is None or dimension in content.coords:
        return content
    for name in ("time", "t"):
        vector = vector_beside(piece, array, name)
        if vector is not None and vector.size == content.sizes[dimension]:
            return content.assign_coords(
                {dimension: (dimension, vector.values.ravel(), vector.attrs)}
            )
    return content


def _order_entries(
    selection: Selection,
    array: LabelledArray,
    piece: Piece,
    space: Field,
    known_headers: dict[str, tuple[str, ...]],
) -> None:
    if "point" in selection.headers:
        headers = selection.headers["point"]
        selection.reorder("point", header_order(headers, known_headers.get("point"), sort=False))
    axes = [axis for axis in space.domain.axes if axis.name in selection.kept]
    if space.layout != "grid" or not axes:
        return
    # Runs may differ in length. Padding on any other axis is then found as missing values.
    may_be_padded = "time" in selection.kept and not space.masked
    if selection.content.attrs.get("padded") and not may_be_padded:
        raise BanachError(
            f"the samples of {array.name!r} are of unequal sizes, so they are not on one grid",
            hint="keep each resolution in a file of its own, or give the samples `points`",
        )
    for axis in axes:
        place_axis(selection, axis, space, array, piece, known_headers.get(axis.name))


def _match_first(selection: Selection, first: Selection, wanted: Sequence[str]) -> None:
    """Give a later piece the first one's order of channels, and refuse any other difference."""
    headers, expected = selection.headers.get("channel"), first.headers.get("channel")
    if headers and expected:
        missing = [header for header in expected if header not in headers]
        if missing:
            raise BanachError(
                f"there is no {missing[0]!r}, which the first file has", key=("file",)
            )
        selection.reorder("channel", np.array([headers.index(header) for header in expected]))
    for axis in set(wanted) - {"sample", "time", "point"}:
        if len(selection.kept.get(axis, [0])) != len(first.kept.get(axis, [0])):
            raise BanachError(
                f"its array has shape {selection.content.shape}, and the first file's has "
                f"{first.content.shape}",
                hint="files that are joined may differ only in their samples, times and points",
                key=("file",),
            )
    check_same_grid(selection, first)
    for found, declared in zip(selection.channel_units(), first.channel_units(), strict=True):
        check_units(found, declared, "the array")


def check_same_grid(selection: Selection, first: Selection) -> None:
    """Refuse two pieces or arrays whose points differ, or are in other units."""
    for name in selection.placements.keys() & first.placements.keys():
        found, expected = selection.placements[name], first.placements[name]
        check_units(found.units, expected.units, f"the axis {name}")
        if found.stretched is None or expected.stretched is None:
            is_same = found.stretched == expected.stretched
        else:
            is_same = same_positions(found.stretched, expected.stretched)
        # Beside a falling axis, one with no coordinates may run either way.
        if (found.coordinates is None) != (expected.coordinates is None):
            is_same = is_same and found.is_falling == expected.is_falling
        if not is_same:
            raise BanachError(
                f"the arrays that are joined do not have the same coordinates on {name}",
                hint="give all of them the same coordinates",
            )
