"""Gives predicted values the names, coordinates and units of the data that they belong with."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, final

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from banach.geometry.grids import Floats, Grid
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh
from banach.io.alignment import Aligned
from banach.io.axes import is_unnamed
from banach.io.cases import Indices, case_names
from banach.io.lazy import lazy_array
from banach.io.tables import COLUMN
from banach.io.times import Times
from banach.spaces.labels import ArrayLabels, ChannelLabels, Labels
from banach.spaces.layouts import GRID_INDICES
from banach.spaces.types import Field


@final
@dataclass(frozen=True)
class ResultLayout:
    """The axes and labels of a result, whose values have the axes (sample, step, *mesh, channel).

    An axis that the inputs have is named and ordered as in the inputs, so that the two can be laid
    over each other. Any other is as in the training outputs.

    Attributes:
        inputs: The inputs.
        space: The output space, with the training outputs' labels.
        query: Where the outputs are.
        trained: The training outputs' mesh.
        steps: The length of a rollout. With None, there is no step axis.
        intervals: The length of each step, if that is known.
        times: For each sample, times whose last are those of its steps, if it has any.
    """

    inputs: Aligned
    space: Field
    query: Mesh
    trained: Mesh
    steps: int | None = None
    intervals: Floats | None = None
    times: Times | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        steps = () if self.steps is None else (self.steps,)
        return (
            len(self.inputs.functions),
            *steps,
            *(self._structure or self.query.shape),
            self.space.channels,
        )

    @property
    def array_shape(self) -> tuple[int, ...]:
        """The shape as one plain array, in which one sample or one channel may have no axis."""
        shape = self.shape if self.inputs.has_samples else self.shape[1:]
        return shape if self.space.channels > 1 or self._keeps_channel_axis else shape[:-1]

    def arranged(self, outputs: Floats) -> Floats:
        """Outputs of shape (..., channel, *query.shape), in this layout."""
        rank = len(self.query.shape)
        for index, order in enumerate(self._orders):
            if order is not None:
                outputs = outputs.take(order, index - rank)
        leading, mesh = outputs.shape[: -1 - rank], self._structure or self.query.shape
        return np.moveaxis(outputs, -1 - rank, -1).reshape(*leading, *mesh, self.space.channels)

    def dataset(
        self, values: Any, unusual: NDArray[np.bool_], half_widths: Floats | None
    ) -> xr.Dataset:
        """The `arranged` values as a writer takes them, with their bounds and flags.

        The `half_widths` have the shape (channel,) or, in a rollout, (step, channel).
        """
        cases, channel = self._name("sample"), self._name("channel")
        steps = [] if self.steps is None else [self._name("time")]
        spatial = self.space.domain.names if isinstance(self.query, Grid) else self._point_axes
        dimensions = [cases, *steps, *map(self._name, spatial), channel]
        stored = xr.Variable(dimensions, values)
        result = xr.Dataset(coords=dict(self._coordinates()))
        for name, channels, units in self._fields():
            offsets: dict[str, Floats] = {"prediction": np.zeros(len(channels))}
            if half_widths is not None:
                widths = half_widths[..., channels]
                offsets |= {"lower": -widths, "upper": widths}
            for role, offset in offsets.items():
                field = _shifted(stored[..., channels[0] : channels[-1] + 1], offset)
                field.attrs = {"role": role, "units": units} if units else {"role": role}
                key = name if role == "prediction" else f"{name}_{role}"
                result[key] = (
                    field if len(channels) > 1 or self._keeps_channel_axis else field[..., 0]
                )
            if len(channels) > 1 and all(self._channel_names[index] for index in channels):
                result.coords[channel] = [self._channel_names[index] for index in channels]
        result["unusual"] = xr.Variable(cases, unusual, {"role": "flag"})
        if channel in result.dims:
            result.attrs["channel_dimension"] = channel
        if not self.inputs.has_samples:
            return result.isel({cases: 0}, drop=True)
        return result.assign_attrs(case_dimension=cases)

    @property
    def time_dimension(self) -> str:
        """What the result calls the axis of a rollout's steps."""
        return self._name("time")

    @property
    def is_on_input_points(self) -> bool:
        mesh = self.inputs.functions.mesh
        return isinstance(mesh, PointSet) and getattr(self.query, "weights", None) is mesh.weights

    @property
    def _structure(self) -> tuple[int, ...] | None:
        """The shape of the inputs' curvilinear grid, if the outputs are on it."""
        return (
            self.inputs.shapes.structure if self.inputs.shapes and self.is_on_input_points else None
        )

    @property
    def _point_axes(self) -> tuple[str, ...]:
        return GRID_INDICES[: len(self._structure)] if self._structure else ("point",)

    @cached_property
    def _labels(self) -> Labels:
        unnamed = ArrayLabels(name="", dimensions=(), axes=())
        channels = (ChannelLabels(array=0),) * self.space.channels
        return self.space.labels or Labels(arrays=(unnamed,), channels=channels)

    @cached_property
    def _channel_names(self) -> list[str]:
        names = [channel.name for channel in self._labels.channels]
        return names if all(names) or not self.space.names else list(self.space.names)

    @property
    def _keeps_channel_axis(self) -> bool:
        """Whether an unlabelled input has an axis for its one channel, so the output should too."""
        if not self.inputs.arrays or (
            self.inputs.shapes and self.inputs.arrays[0].joined.shape[-1] == 1
        ):
            return False
        first, functions = self.inputs.arrays[0], self.inputs.functions
        dimension = first.first.dimensions.get("channel")
        # Of trajectories, only the states' arrays are here, whatever else a step reads.
        has_one = functions.values.shape[1] == 1 or self.inputs.lengths is not None
        is_single_field = has_one and self.space.channels == 1 and functions.mesh.shape
        return bool(is_single_field and dimension and is_unnamed(dimension))

    def _name(self, axis: str) -> str:
        """What the inputs, or else the training outputs, call an axis."""
        arrays = list(self._labels.arrays)
        if axis != "channel":
            arrays = [*(array.labels for array in self.inputs.arrays), *arrays]
        for array in arrays:
            name = dict(zip(array.axes, array.dimensions, strict=True)).get(axis)
            if name is not None and not is_unnamed(name):
                return name
        return "step" if axis == "time" and self._labels.time_step is None else axis

    def _fields(self) -> Iterator[tuple[str, list[int], str]]:
        """Each variable's name, channels and units: the training arrays, or a table's columns."""
        labels, names = self._labels, self._channel_names
        runs = [
            list(run) for _, run in groupby(range(len(names)), lambda i: labels.channels[i].array)
        ]
        # Variables can share the channel axis only if just one has several channels.
        may_share = sum(len(run) > 1 for run in runs) == 1 and len(runs) == len(labels.arrays)
        taken = {
            *self.space.domain.names,
            "unusual",
            *map(self._name, ("sample", "time", "channel")),
        }
        for run in runs:
            array = labels.arrays[labels.channels[run[0]].array]
            units = {labels.channels[index].units for index in run}
            is_whole = (
                len(run) > 1 and may_share and len(units) == 1 and COLUMN not in array.dimensions
            )
            for channels in [run] if is_whole else [[index] for index in run]:
                name = array.name if is_whole else names[channels[0]] or array.name
                name = name.rpartition("/")[2] or "output"
                if name in taken:
                    name = f"{name}_{channels[0]}"
                taken.add(name)
                yield name, channels, labels.channels[channels[0]].units

    @cached_property
    def _orders(self) -> list[Indices | None]:
        """For each axis of a grid, the order in which its points are given, unless it is rising."""
        orders: list[Indices | None] = []
        for index, name in enumerate(
            self.space.domain.names if isinstance(self.query, Grid) else ()
        ):
            given = self.inputs.placements.get(name)
            if given is not None and self._has_input_coordinates(index):
                orders.append(np.argsort(given.order))
            elif given.is_falling if given else name in self._labels.falling:
                orders.append(np.arange(self.query.shape[index])[::-1])
            else:
                orders.append(None)
        return orders

    def _has_input_coordinates(self, index: int) -> bool:
        mesh, query = self.inputs.functions.mesh, self.query
        if not (
            isinstance(mesh, Grid)
            and isinstance(query, Grid)
            and mesh.domain.same_box(query.domain)
        ):
            return False
        is_same = np.array_equal(mesh.fractions_along(index), query.fractions_along(index))
        return is_same and self.inputs.placements[mesh.domain.names[index]].coordinates is not None

    def _coordinates(self) -> Iterator[tuple[str, Any]]:
        cases, names = self._name("sample"), self.inputs.functions.cases
        if names is not None:
            # Ids keep their type, if they are all in one array.
            own = (array.first.labels("sample") for array in self.inputs.arrays)
            same = (ids for ids in own if ids is not None and case_names(ids) == names.tolist())
            yield cases, next(same, names)
        if self.steps is not None:
            yield from self._times(self.steps)
        headers = self._labels.arrays[0].headers if self.query == self.trained else {}
        if "point" in headers:
            yield self._name("point"), list(headers["point"])
        for index, axis in enumerate(self.space.domain.axes):
            units = self._labels.axis_units.get(axis.name)
            attributes: dict[str, Any] = {"units": units} if units else {}
            if isinstance(self.query, PointSet):
                positions = np.where(self.query.mask, self.query.coordinates[..., index, :], np.nan)
                dimensions = [cases] if self.query.per_sample else []
                dimensions += map(self._name, self._point_axes)
                positions = positions.reshape(*positions.shape[:-1], *(self._structure or [-1]))
                yield axis.name, (dimensions, positions, attributes)
            elif axis.name in headers:
                yield self._name(axis.name), list(headers[axis.name])
            elif self.space.is_placed:
                name = self._name(axis.name)
                yield name, (name, self._positions(self.query, index), attributes)

    def _positions(self, grid: Grid, index: int) -> Any:
        if self._has_input_coordinates(index):
            return self.inputs.placements[grid.domain.names[index]].coordinates
        order = self._orders[index]
        return grid.coordinates_along(index)[slice(None) if order is None else order]

    def _times(self, steps: int) -> Iterator[tuple[str, Any]]:
        """The times of a rollout if they are known, or else the steps' numbers."""
        name, times = self.time_dimension, self.times
        if self.intervals is None:
            yield name, (name, np.arange(1, steps + 1))
            return
        if times is not None:
            ahead = np.array([each[-steps:] for each in times.by_run])
            attributes = times.attributes
            if np.all(abs(ahead - ahead[0]) <= 1e-6 * np.ptp(times.by_run[0])):
                yield name, (name, ahead[0], attributes)
                return
            starts = [each[-steps - 1] for each in times.by_run]
            yield "start_time", (self._name("sample"), starts, attributes)
        unit = self._labels.axis_units.get("time", "").partition(" since")[0]
        attributes = {"long_name": "time since the start"} | ({"units": unit} if unit else {})
        yield name, (name, np.cumsum(self.intervals), attributes)


def _shifted(variable: xr.Variable, offsets: Floats) -> xr.Variable:
    """The variable plus an offset for each channel, or each step and channel, still not read."""
    if offsets.ndim > 1:
        offsets = offsets.reshape(len(offsets), *[1] * (variable.ndim - 3), -1)
    spread = np.broadcast_to(offsets.astype(variable.dtype), variable.shape)

    def read(index: tuple[slice, ...]) -> Any:
        return variable[index].values + spread[index]

    return xr.Variable(variable.dims, lazy_array(variable.shape, variable.dtype, read))
