"""Reads the labels of one piece of an array, and chooses its entries in Banach's order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from posixpath import dirname, join
from typing import Any, final

import numpy as np
import xarray as xr

from banach.components.arrays import as_slice
from banach.errors import BanachError, suggest, under_key
from banach.geometry.grids import Floats
from banach.io.axes import role_of
from banach.io.cases import Indices, case_names
from banach.io.coordinates import Placement, as_numbers, header_order, only_counts, place
from banach.io.entries import check_real, choose_entry
from banach.io.opening import LabelledArray, Piece
from banach.io.screening import check_stride
from banach.io.units import check_units
from banach.spaces.domains import Axis
from banach.spaces.types import Field


@final
@dataclass
class Selection:
    """The entries of one piece to read, and their labels.

    Attributes:
        content: The piece, as an array.
        dimensions: For each axis in stored order, the array's own name for it.
        kept: For each axis, the indices to read.
        use_labels: False if the piece is read by position.
        headers: For each axis that has names, those of the kept entries.
        placements: For each axis of a grid, where the kept entries sit.
    """

    content: xr.DataArray
    dimensions: dict[str, str]
    kept: dict[str, Indices]
    use_labels: bool
    headers: dict[str, tuple[str, ...]] = field(default_factory=dict)
    placements: dict[str, Placement] = field(default_factory=dict)

    def labels(self, axis: str) -> Any:
        """The coordinates of the kept entries of an axis, or None."""
        if not self.use_labels or self.dimensions.get(axis) not in self.content.coords:
            return None
        return self.content[self.dimensions[axis]].values[self.kept[axis]]

    def units(self, axis: str) -> str:
        if self.labels(axis) is None:
            return ""
        return str(self.content[self.dimensions[axis]].attrs.get("units", ""))

    def times(self) -> Any:
        """The kept times, if any: of shape (time,) or, where they differ, (sample, time)."""
        times = self.labels("time")
        axes = [axis for axis in ("sample", "time") if axis in self.dimensions]
        dimensions = [self.dimensions[axis] for axis in axes]
        for name, coordinate in self.content.coords.items() if self.use_labels else ():
            if (
                times is None
                and "time" in axes
                and role_of(str(name)) == "time"
                and set(coordinate.dims) == set(dimensions)
            ):
                times = coordinate.transpose(*dimensions).values[
                    np.ix_(*(self.kept[axis] for axis in axes))
                ]
        return times if times is not None and times.dtype.kind in "iufMm" else None

    def channel_units(self) -> list[str]:
        """The declared units of each kept channel."""
        channels = self.kept.get("channel", [0])
        if not self.use_labels:
            return [""] * len(channels)
        declared = self.content.coords.get("units")
        if declared is not None and declared.dims == (self.dimensions.get("channel"),):
            return case_names(declared.values[channels])
        if declared is not None and len(set(np.ravel(declared.values))) == 1:
            return [str(np.ravel(declared.values)[0])] * len(channels)
        return [str(self.content.attrs.get("units", ""))] * len(channels)

    def reorder(self, axis: str, order: Indices) -> None:
        self.kept[axis] = self.kept[axis][order]
        if axis in self.headers:
            self.headers[axis] = tuple(self.headers[axis][index] for index in order)


def select_entries(
    content: xr.DataArray,
    axes: Sequence[str],
    select: Mapping[str, int | str],
    wanted: Sequence[str],
    *,
    use_labels: bool,
) -> Selection:
    """Apply a spec's `select`. Times are first put in rising order, so that -1 is the latest."""
    check_real(content)
    dimensions = dict(zip(axes, map(str, content.dims), strict=True))
    kept = {axis: np.arange(size) for axis, size in zip(axes, content.shape, strict=True)}
    selection = Selection(content, dimensions, kept, use_labels)
    times = selection.labels("time")
    if times is not None and times.dtype.kind in "iufMm":
        selection.reorder("time", np.argsort(times, kind="stable"))
    axis_of = {dimension: axis for axis, dimension in dimensions.items()} | {a: a for a in axes}
    for name, choice in select.items():
        if name not in axis_of:
            hint = suggest(name, axes, "array's axes")
            raise BanachError(f"no axis {name!r}", hint=hint, key=("select", name))
        kept[axis_of[name]] = _chosen(kept[axis_of[name]], choice)
    for axis, indices in kept.items():
        if len(indices) == 0 or (len(indices) > 1 and axis not in wanted):
            raise BanachError(
                f"the axis {axis!r} of the array of shape {content.shape} has {len(indices)} "
                f"entries left, and needs {'exactly' if len(indices) else 'at least'} one",
                hint=f"give it an index that exists, as in `select: {{{axis}: 0}}`",
            )
        labels = selection.labels(axis)
        if (
            axis in wanted
            and axis != "sample"
            and labels is not None
            and labels.dtype.kind in "OUST"
        ):
            selection.headers[axis] = tuple(case_names(labels))
    return selection


def _chosen(indices: Indices, choice: int | str) -> Indices:
    if isinstance(choice, str):
        return indices[as_slice(choice)]
    return indices[[choice]] if -len(indices) <= choice < len(indices) else indices[:0]


def place_axis(
    selection: Selection,
    axis: Axis,
    space: Field,
    array: LabelledArray,
    piece: Piece,
    known_headers: Sequence[str] | None,
) -> None:
    """Put the kept entries of one axis of a grid in rising order, and note where they sit."""
    name, labels = axis.name, space.labels
    coordinates, units = _coordinates(selection, name, array, piece)
    reference = labels.stretched.get(name) if labels else None
    placement = None
    if coordinates is not None:
        check_units(units, labels.axis_units.get(name, "") if labels else "", f"the axis {name}")
        may_be_indices = (
            not units and only_counts(coordinates) and not (labels and name in labels.axis_units)
        )
        try:
            placement = place(axis, coordinates, units, reference)
        except BanachError:
            if not may_be_indices:
                raise
            placement = Placement(np.argsort(coordinates))
        selection.headers.pop(name, None)
    if placement is None or placement.coordinates is None:
        check_stride(
            axis, selection.content.sizes[selection.dimensions[name]], array.select.get(name)
        )
        order = (
            placement.order
            if placement
            else _unplaced_order(selection, name, space, array, known_headers)
        )
        if reference is not None and len(reference) != len(order):
            raise BanachError(
                f"the training data had {len(reference)} unevenly spaced points on {name}, so it "
                f"is unknown where these {len(order)} are",
                hint="give the array coordinates, in a NetCDF file or an xarray DataArray",
            )
        placement = Placement(order, reference)
    selection.reorder(name, placement.order)
    selection.placements[name] = placement


def _unplaced_order(
    selection: Selection, name: str, space: Field, array: LabelledArray, known: Sequence[str] | None
) -> Indices:
    """The rising order of an axis that has no coordinates."""
    stored = np.arange(len(selection.kept[name]))
    if f"-{name}" in (array.axes or ()):
        return stored[::-1]
    if name in selection.headers:
        return header_order(selection.headers[name], known, sort=True)
    if space.labels and name in space.labels.falling and f"+{name}" not in (array.axes or ()):
        rising, falling = (
            ",".join(sign + axis if axis == name else axis for axis in selection.kept)
            for sign in "+-"
        )
        raise BanachError(
            f"the training data were stored with {name} falling, and this array has no "
            "coordinates to say which way its own runs",
            hint=f"say that it falls with --axes={falling}, or that it rises with --axes={rising}",
        )
    return stored


def _coordinates(
    selection: Selection, name: str, array: LabelledArray, piece: Piece
) -> tuple[Floats | None, str]:
    """The kept entries' coordinates and their units: the array's own, or a vector's beside it."""
    if not selection.use_labels:
        return None, ""
    if name in selection.headers:
        return as_numbers(selection.headers[name]), ""
    own = selection.labels(name)
    if own is not None and name not in array.coordinates:
        return (own, selection.units(name)) if own.dtype.kind in "iuf" else (None, "")
    size = selection.content.sizes[selection.dimensions[name]]
    vector = vector_beside(piece, array, name)
    if vector is not None and vector.size == size:
        return vector.values.ravel()[selection.kept[name]], str(vector.attrs.get("units", ""))
    if vector is not None and name in array.coordinates:
        raise BanachError(
            f"expected {size} coordinates for the axis {name}, found {vector.size}",
            hint="check `axes`, and name the vector that belongs to this array",
            key=("coordinates", name),
        )
    return None, ""


def vector_beside(piece: Piece, array: LabelledArray, name: str) -> xr.DataArray | None:
    """The vector in a piece's file that holds an axis's coordinates, if there is one."""
    if piece.file is None:
        return None
    if name in array.coordinates:
        with under_key("coordinates", name):
            return xr.DataArray(choose_entry(piece.neighbours, piece.file, array.coordinates[name]))
    # In the array's own group or struct, and then at the top of the file.
    for key in (join(dirname(array.name), name), f"{array.name.rpartition('.')[0]}.{name}", name):
        vector = piece.neighbours.get(key)
        if (
            key == array.name
            or not isinstance(vector, xr.DataArray)
            or vector.dtype.kind not in "iuf"
        ):
            continue
        if vector.size > 1 and vector.size == max(vector.shape):
            steps = np.diff(vector.values.ravel().astype(float))
            if (steps > 0).all() or (steps < 0).all():
                return vector
    return None
