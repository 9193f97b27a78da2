"""Aligns what is known of some runs with their states: parameters, static fields and forcing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np
import pandas as pd
import xarray as xr

from banach.data.frames import Frames
from banach.data.functions import Functions
from banach.errors import BanachError, suggest
from banach.geometry.grids import Floats, Grid
from banach.geometry.point_sets import PointSet
from banach.io.alignment import Aligned, align
from banach.io.axes import is_unnamed, role_of
from banach.io.cases import Indices, matching
from banach.io.meshes import mesh_in
from banach.io.opening import LabelledArray, Piece
from banach.io.points import LabelledPoints
from banach.io.tables import COLUMN, table_array
from banach.io.times import Times
from banach.spaces.domains import Domain
from banach.spaces.labels import ChannelLabels, Labels
from banach.spaces.layouts import GRID_INDICES, spatial_axes, unsigned
from banach.spaces.types import Field


@final
@dataclass(frozen=True)
class Known:
    """One array of parameters, static fields or forcing, not yet read.

    Attributes:
        array: The array.
        names: The names of its channels.
        labels: What it was called in the training data, if they have been read.
    """

    array: LabelledArray
    names: tuple[str, ...]
    labels: Labels | None = None


@final
@dataclass(frozen=True)
class KnownValues:
    """A `Known`, aligned with the runs.

    Attributes:
        frames: Its values, of shape (channel, *mesh.shape), or (channel,) for numbers. Unless it
            is a forcing, each run has one frame.
        times: For a forcing, each run's times, if it has any.
        labels: What it was called.
    """

    frames: Frames
    times: Times | None
    labels: Labels

    def at(self, rows: Indices, shape: tuple[int, ...]) -> Floats:
        """The values in some rows of the frames, with numbers repeated over a mesh's `shape`."""
        values = self.frames.at(rows)
        if values.ndim == 2:
            values = values.reshape(*values.shape, *[1] * len(shape))
        return np.broadcast_to(values, (*values.shape[:2], *shape))


@final
@dataclass(frozen=True)
class AlignedRuns:
    """The states of some runs, with all that aligning further arrays with them takes.

    Attributes:
        states: The aligned states, with the leading axes `sample` and `time`.
        space: The space of one state, with no features.
        points: Where scattered states sit, unless they carry their own coordinates or mesh.
        by_name: Whether further arrays are joined with the runs by their cases' names.
        stream: Whether to leave values on disk. With None, large sets are left.
    """

    states: Aligned
    space: Field
    points: LabelledPoints | PointSet | None = None
    by_name: bool = True
    stream: bool | None = None

    @property
    def frames(self) -> Frames:
        return Frames.packed(self.states.functions.values, self.states.lengths)

    @property
    def first_states(self) -> Functions:
        """Each run's first state, which has its mesh and its name."""
        return self.states.functions[self.frames.first]

    def read(self, role: str, known: Known) -> KnownValues:
        """Align one of the `parameters`, `static` fields or `forcing` with the runs."""
        array = _over_time(known.array, known.names) if role == "forcing" else known.array
        has_times = role == "forcing" or _has_times(array)
        is_field = role == "static" or (role == "forcing" and self._is_field(array, known))
        space = self._space_of(known, is_field)
        if role == "forcing":
            array = _for_all_runs(array, space)
        aligned = align(
            [array],
            space,
            self._points_for(array) if space.layout == "points" else None,
            leading=("sample", "time") if has_times else ("sample",),
            stream=self.stream if is_field else False,
            by_name=self.by_name,
            is_new=True,
        )
        functions, rows = aligned.functions, self._rows_in(aligned)
        lengths = aligned.lengths if has_times else np.ones(len(functions))
        frames = Frames.packed(functions.values, lengths)
        if has_times and role != "forcing":
            _check_constant(functions, frames)
        if is_field:
            self._check_same_mesh(functions[frames.first[rows]])
        times = Times.of(aligned) if role == "forcing" else None
        if times and any((steps <= 0).any() for steps in times.intervals()):
            raise BanachError(
                "expected the forcing's times to rise, found one that is repeated",
                hint="keep each run's table in a file of its own, as in `file: inflow_*.csv`",
            )
        assert functions.labels is not None
        return KnownValues(
            frames[rows],
            times and replace(times, by_run=[times.by_run[row] for row in rows]),
            functions.labels,
        )

    def _is_field(self, array: LabelledArray, known: Known) -> bool:
        """Whether a forcing varies in space, or is only numbers over time."""
        labels, content = self.states.arrays[0].labels, array.pieces[0].content
        spatial = {*spatial_axes(self.space), *GRID_INDICES}
        if array.axes is not None:
            return bool(spatial & set(unsigned(array.axes)))
        pairs = zip(labels.dimensions, labels.axes, strict=True)
        spatial |= {name for name, axis in pairs if axis in spatial and not is_unnamed(name)}
        has_channels = len(known.names) > 1 or "channel" in map(role_of, map(str, content.dims))
        is_named = bool(spatial & set(content.dims) or mesh_in(array.pieces[0]))
        return is_named or content.ndim > 2 + has_channels

    def _space_of(self, known: Known, is_field: bool) -> Field:
        count, states = len(known.names), self.states.functions.labels
        assert states is not None
        own = known.labels or Labels(arrays=(), channels=(ChannelLabels(array=0),) * count)
        # It is read on the states' axes: in their units, stretched alike, and the same way round.
        labels = states.model_copy(update={"arrays": own.arrays, "channels": own.channels})
        space = self.space if is_field else Field(Domain(()), by_position=self.space.by_position)
        return replace(space, channels=count, names=known.names, groups=(), labels=labels)

    def _points_for(self, array: LabelledArray) -> LabelledPoints | PointSet | None:
        mesh = self.states.functions.mesh
        if LabelledPoints.attached_to(array, self.space.domain):
            return None
        assert isinstance(mesh, PointSet)
        return self.points if mesh.per_sample else mesh

    def _rows_in(self, aligned: Aligned) -> Indices:
        """For each run, its place among an array's samples."""
        count, runs = aligned.counts[0], self.states.counts[0]
        if not aligned.has_samples:
            return np.zeros(runs, int)
        names, own = _names_of_runs(self.states), _names_of_runs(aligned)
        if self.by_name and names and own:
            return matching(names, own, ("the states", "this array"), may_have_more=True)
        if count not in (1, runs):
            raise BanachError(
                f"expected a value for each of the {runs} runs, or one for all, found {count}",
                hint="give the runs and the rows names or ids, or state the array's `axes`",
            )
        return np.arange(runs) % count

    def _check_same_mesh(self, functions: Functions) -> None:
        found, expected = functions.mesh, self.first_states.mesh
        if isinstance(found, Grid) or isinstance(expected, Grid):
            is_same = found == expected
        else:
            is_same = found.size == expected.size and bool(
                np.all(found.coordinates == expected.coordinates)
            )
        if not is_same:
            raise BanachError(
                f"expected it at the states' own points ({expected}), found others ({found})",
                hint="give it the same coordinates and the same `select` as the states",
            )


def _names_of_runs(aligned: Aligned) -> list[str]:
    cases, lengths = aligned.functions.cases, aligned.lengths
    if cases is None:
        return []
    return list((cases if lengths is None else cases[np.cumsum(lengths) - 1]).tolist())


def _has_times(array: LabelledArray) -> bool:
    content = array.pieces[0].content
    if array.axes is not None:
        return "time" in array.axes
    return isinstance(content, xr.DataArray) and "time" in map(role_of, map(str, content.dims))


def _check_constant(functions: Functions, frames: Frames) -> None:
    """Some formats repeat a constant at every time, but a value that changes is a forcing."""
    digests = functions.summary.digest
    if np.any(digests != np.repeat(digests[frames.first], frames.lengths)):
        raise BanachError(
            "expected values that never change, but they do",
            hint="list it under `forcing`, or take one time with `select: {time: 0}`",
        )


def _for_all_runs(array: LabelledArray, space: Field) -> LabelledArray:
    """An unlabelled forcing that has no axis to spare for samples is over time."""
    content = array.pieces[0].content
    axes = ("time", *spatial_axes(space), *(["channel"] if space.channels > 1 else []))
    is_bare = array.axes is None and all(map(is_unnamed, content.dims))
    return replace(array, axes=axes) if is_bare and content.ndim == len(axes) else array


def _over_time(array: LabelledArray, names: Sequence[str]) -> LabelledArray:
    """A forcing in a table has a row for each time, and may have a column of those times."""

    def converted(piece: Piece) -> Piece:
        table: Any = piece.content
        if not isinstance(table, pd.DataFrame):
            # One column may have been taken from a table by its key.
            table = next((piece.neighbours[key] for key in piece.neighbours), None)
        if not isinstance(table, pd.DataFrame):
            return piece
        table = table.reset_index(drop=table.index.name is None)
        clocks = [column for column in table if role_of(str(column)) == "time"][:1]
        for name in array.columns or ():
            if name not in table:
                hint = suggest(name, list(map(str, table.columns[:40])), "columns")
                raise BanachError(f"the table has no column {name!r}", hint=hint, key=("columns",))
        choices = (array.columns, [array.name], names, table.columns.drop(clocks))
        columns = next(list(c) for c in choices if c is not None and set(c) <= set(table))
        content = table_array(table[columns]).rename({"row": "time", COLUMN: "channel"})
        for clock in clocks:
            units = table.attrs.get("units", {}).get(clock, "")
            is_text = table[clock].dtype.kind not in "iufMm"
            times = _dates(table[clock]) if is_text else table[clock].to_numpy()
            content.coords["time"] = "time", times, {"units": units}
        return replace(piece, content=content)

    pieces = [converted(piece) for piece in array.pieces]
    return array if pieces[0] is array.pieces[0] else replace(array, pieces=pieces, columns=None)


def _dates(column: "pd.Series[Any]") -> Any:
    try:
        return pd.to_datetime(column, format="ISO8601").to_numpy()
    except ValueError:
        message = f"expected numbers or dates in the column {column.name!r}"
        raise BanachError(message, hint="write dates as 2024-03-01T12:00") from None
