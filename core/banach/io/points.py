"""Reads the coordinates of scattered values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, final

import numpy as np
import pandas as pd
import xarray as xr

from banach.components.arrays import StoredBeside, StoredPoints
from banach.errors import BanachError
from banach.geometry.grids import Floats
from banach.io.arranging import names_of_cases, naming_file
from banach.io.axes import role_of
from banach.io.cases import Indices, case_names, matching
from banach.io.meshes import mesh_in, on_points
from banach.io.opening import LabelledArray, Piece
from banach.io.pieces import Selection, select_entries
from banach.io.tables import table_array
from banach.io.units import check_units
from banach.io.views import Joined, View
from banach.spaces.domains import Domain
from banach.spaces.types import Field

_WANTED = ("sample", "coordinate", "point")


@final
@dataclass(frozen=True)
class LabelledPoints:
    """Meshes, or the coordinates of scattered values, not yet read.

    Attributes:
        arrays: One array with all the coordinates, or one for each axis of the domain.
        weights: How the points are weighted in integrals: by a rule, or by the user's own array.
        cells: The nodes of each cell, if the arrays are not from a mesh file.
    """

    arrays: Sequence[LabelledArray]
    weights: Literal["density", "equal"] | LabelledArray = "density"
    cells: LabelledArray | None = None

    @classmethod
    def stored(cls, points: StoredPoints) -> Self:
        def beside(array: StoredBeside) -> LabelledArray:
            return LabelledArray.in_files(array.file or points.file, array.key)

        keys = points.key if isinstance(points.key, tuple) else [points.key]
        files = [points.file]
        if points.joined == "coordinates" and isinstance(points.file, tuple):
            files = list(points.file)
        if len(files) > 1 and len(keys) > 1:
            raise BanachError("expected a file or a key for each axis, not both", key=("key",))
        return cls(
            [
                LabelledArray.in_files(file, key, axes=points.axes, select=points.select)
                for file in files
                for key in keys
            ],
            points.weights if isinstance(points.weights, str) else beside(points.weights),
            points.cells and beside(points.cells),
        )

    @classmethod
    def attached_to(cls, array: LabelledArray, domain: Domain) -> Self | None:
        """The mesh or the coordinates that an array carries, as xarray's x(point) and y(point)."""
        if mesh_in(array.pieces[0]):
            return cls([array])
        contents = [piece.content for piece in array.pieces]
        if not all(
            isinstance(c, xr.DataArray) and set(domain.names) <= set(c.coords) for c in contents
        ):
            return None
        samples = {name: choice for name, choice in array.select.items() if name in _WANTED}
        arrays = []
        for name in domain.names:
            pieces = [replace(piece, content=piece.content[name]) for piece in array.pieces]
            own = {
                axis: choice
                for axis, choice in samples.items()
                if axis == "point" or pieces[0].content.ndim > 1
            }
            arrays.append(LabelledArray(pieces, name, select=own, is_pattern=array.is_pattern))
        return cls(arrays)


@final
@dataclass(frozen=True)
class Coordinates:
    """Coordinates as they were read.

    Attributes:
        values: Of shape (sample, dimension, point), padded with NaN.
        is_shared: Whether they are one set of points for all samples.
        cases: The samples' names, if they have any.
        units: The units that each axis declared.
        structure: The shape of a curvilinear grid.
        stored: For each sample, its points' places in the stored arrays.
    """

    values: Floats
    is_shared: bool
    cases: list[str] | None
    units: dict[str, str]
    structure: tuple[int, ...] | None
    stored: list[Indices]


def read_coordinates(
    points: LabelledPoints, space: Field, names: Sequence[str] | None
) -> Coordinates:
    """Read arrays of coordinates. If their points have `names`, they are put in that order."""
    domain, columns, units = space.domain, [], []
    cases: list[str] | None = None
    stored: list[Indices] = []
    for given in points.arrays:
        array, selections = on_points(given, "point"), []
        for piece in array.pieces:
            with naming_file(piece, len(array.pieces)):
                selections.append(_select(array, piece, space, names, len(points.arrays) == 1))
        views = [View(each.content.variable, each.kept, _WANTED) for each in selections]
        if len({view.shape[1] for view in views}) > 1:
            message = "the files' points have unequal numbers of coordinates"
            raise BanachError(message, key=("file",))
        values, own_cases = Joined(views).whole().astype(float), names_of_cases(array, selections)
        if cases is not None and own_cases is not None:
            values = values[matching(cases, own_cases, ("the first coordinate", repr(array.name)))]
        cases = cases or own_cases
        stored = stored or [view.kept["point"] for view in views for _ in range(view.shape[0])]
        columns.append(values)
        units += _units(selections[0])
    is_complete = sum(each.shape[1] for each in columns) == domain.dimension
    if not is_complete or len({each.shape[::2] for each in columns}) > 1:
        shapes = ", ".join(str(array.pieces[0].content.shape) for array in points.arrays)
        raise BanachError(
            f"expected points of shape (count, {domain.dimension}), found {shapes}",
            hint=f"give one row for each point, with the columns {', '.join(domain.names)}",
        )
    declared = dict(zip(domain.names, units, strict=True))
    for name, expected in space.labels.axis_units.items() if space.labels else ():
        check_units(declared.get(name, ""), expected, f"the axis {name}")
    is_shared = "sample" not in selections[0].kept and cases is None and len(selections) == 1
    structure = selections[0].content.attrs.get("structure")
    values = np.concatenate(columns, axis=1)
    return Coordinates(values, is_shared, cases, declared, structure, stored)


def _select(
    array: LabelledArray, piece: Piece, space: Field, names: Sequence[str] | None, has_all: bool
) -> Selection:
    content, axis_names = piece.content, space.domain.names
    if isinstance(content, pd.DataFrame):
        is_named = set(axis_names) <= set(content.columns) and not space.by_position
        content = table_array(content, axis_names if is_named else None)
        content = content.rename({content.dims[0]: "row"})
    if not has_all and array.axes is None:
        content = content.squeeze() if content.size > 1 else content
    axes = array.axes or _axes(content, space.domain.dimension if has_all else None)
    if len(axes) != content.ndim or "point" not in axes:
        raise BanachError(
            f"expected points of shape (count, {len(axis_names)}), found {content.shape}",
            hint="name each of their axes as sample, point or coordinate under `axes`",
        )
    selection = select_entries(
        content, axes, array.select, _WANTED, use_labels=not space.by_position
    )
    for axis, wanted in (("coordinate", axis_names), ("point", names)):
        labels = selection.labels(axis)
        headers = [] if labels is None else case_names(labels)
        if wanted and set(headers) == set(wanted):
            index_of = {header: index for index, header in enumerate(headers)}
            selection.reorder(axis, np.array([index_of[name] for name in wanted]))
    return selection


def _axes(content: xr.DataArray, dimension: int | None) -> tuple[str, ...]:
    """The axes of an array with all `dimension` coordinates or, for None, with only one."""
    roles = [role_of(str(name)) for name in content.dims]
    if content.ndim == 1:
        return ("point",)
    if dimension is None or (dimension == 1 and content.ndim == 2 and "sample" in roles):
        return ("point", "sample") if roles[1] == "sample" else ("sample", "point")
    others = list(range(content.ndim))
    samples = roles.index("sample") if "sample" in roles else 0
    if content.ndim > 2:
        others.remove(samples)
    first, last = others[-2:]
    # Coordinates that come first are read as such, if the names or the shape allow nothing else.
    swapped = roles[last] == "point" or content.shape[last] != dimension == content.shape[first]
    axes = {first: "coordinate", last: "point"} if swapped else {first: "point", last: "coordinate"}
    return tuple(axes.get(index, "sample") for index in range(min(content.ndim, 3)))


def _units(selection: Selection) -> list[str]:
    as_channels = replace(
        selection,
        dimensions={"channel": selection.dimensions.get("coordinate", "")},
        kept={"channel": selection.kept.get("coordinate", np.zeros(1, int))},
    )
    return as_channels.channel_units()
