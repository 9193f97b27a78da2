"""Initial data that can be read at any point: an expression, or a spline through samples."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, final

import numpy as np
from scipy.interpolate import NdBSpline, make_interp_spline
from scipy.ndimage import maximum_filter

from banach import Grid
from banach.expressions import Expression
from banach.geometry import Floats
from banach.spaces import Domain
from banach_plugins.hamilton_jacobi.analysis.sharp_places import sharp_places_of
from banach_plugins.particles.states import positions_in

#: A periodic axis is continued by this many samples, over which a spline's end effects die out.
_WRAPPED = 40
#: For each order of difference, the multiple of it that is about a spline's error at a kink.
_KINK_SHARES = {2: 0.4, 4: 0.3, 6: 0.15}
_PLACES = 256


class InitialData(ABC):
    """A function on a box. Points have the shape (dimension, ...)."""

    domain: Domain

    @abstractmethod
    def at(self, points: Floats) -> Floats:
        """The values at points, which may lie outside the box."""

    @abstractmethod
    def places(self) -> Floats:
        """Points at which to examine the function: some all over, and some where it is sharpest."""

    def places_outside(self) -> Floats:
        """The same beyond the ends that are not periodic, if the function is known there."""
        return np.zeros((self.domain.dimension, 0))

    @property
    def finest(self) -> float:
        """The width of the narrowest feature that it can have, as a share of the box."""
        return 1e-9

    @property
    def error(self) -> float:
        """An estimate of the largest error of `at` inside the box."""
        return 0.0

    def doubt_outside(self, points: Floats) -> Floats:
        """An estimate of the further error at each point that lies outside the box."""
        return np.zeros(points.shape[1:])

    def wrapped(self, points: Floats) -> Floats:
        """The points, moved by whole periods into the box."""
        moved = points.copy()
        for along, axis in zip(moved, self.domain.axes, strict=True):
            if axis.periodic:
                along -= axis.length * np.floor((along - axis.lower) / axis.length)
        return moved


@final
class Formula(InitialData):
    """An expression in the axis names. It also holds beyond the ends that are not periodic.

    Args:
        domain: The box.
        text: The expression.
        parameters: The value of each other name in it.
    """

    def __init__(
        self, domain: Domain, text: str, parameters: Mapping[str, float] | None = None
    ) -> None:
        self.domain = domain
        self._parameters = dict(parameters or {})
        self._expression = Expression(text, (*domain.names, *self._parameters))

    def _evaluate(self, q: Any) -> Any:
        """The expression as it is written, at positions that are not wrapped into the box."""
        values = self._parameters | dict(zip(self.domain.names, q, strict=True))
        return self._expression.evaluate(values, np)

    def at(self, points: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(np.zeros(points.shape[1:]) + self._evaluate(self.wrapped(points)))

    def places(self) -> Floats:
        return self._places

    def places_outside(self) -> Floats:
        return self._places_around

    @cached_property
    def _places(self) -> Floats:
        return self._places_in(self.domain)

    @cached_property
    def _places_around(self) -> Floats:
        """Up to one box further on."""
        axes = [
            axis
            if axis.periodic
            else replace(axis, lower=axis.lower - axis.length, upper=axis.upper + axis.length)
            for axis in self.domain.axes
        ]
        wider = Domain(tuple(axes))
        return super().places_outside() if wider == self.domain else self._places_in(wider)

    def _places_in(self, domain: Domain) -> Floats:
        return positions_in(domain, sharp_places_of(domain, [self._evaluate]))


@final
class Samples(InitialData):
    """A spline through samples, of degree 5, or 3 in three dimensions.

    Beyond an end that is not periodic, it goes on along a straight line.

    Args:
        grid: Where the samples are. It may be stretched.
        values: Of the grid's shape.
        error: An error that the values have already.
    """

    def __init__(self, grid: Grid, values: Floats, *, error: float = 0.0) -> None:
        self.domain = grid.domain
        self.grid = grid
        self.spread = float(np.ptp(values))
        self._given_error = error
        self._degree = 5 if len(grid.shape) < 3 else 3
        self._lines = []
        values = np.asarray(values, float)
        for index, (axis, points) in enumerate(grid.axes):
            line = grid.coordinates_along(index)
            if axis.periodic:
                # The last sample may repeat the first, a period further on.
                count = points - int(line[-1] - line[0] >= axis.length * (1 - 1e-9))
                laps, place = np.divmod(np.arange(-_WRAPPED, count + _WRAPPED), count)
                line, values = line[place] + laps * axis.length, values.take(place, index)
            self._lines.append(line)
        self._values = values

    def at(self, points: Floats) -> Floats:
        wrapped = self.wrapped(points.reshape(len(points), -1))
        inside = self._clipped(wrapped)
        values = self._spline(inside.T)
        for index, beyond in enumerate(wrapped - inside):
            (out,) = np.nonzero(beyond)
            if len(out):
                drop = values[out] - self._inward(inside[:, out], index, beyond[out], cells=1)
                values[out] += drop * np.abs(beyond[out]) / self._spacing(index)
        return np.asarray(values).reshape(points.shape[1:])

    def doubt_outside(self, points: Floats) -> Floats:
        """How far a parabola through the last samples is from the straight line."""
        wrapped = self.wrapped(points.reshape(len(points), -1))
        inside = self._clipped(wrapped)
        doubt = np.zeros(inside.shape[1])
        for index, beyond in enumerate(wrapped - inside):
            (out,) = np.nonzero(beyond)
            last = [self._inward(inside[:, out], index, beyond[out], cells) for cells in range(4)]
            cells = np.abs(beyond[out]) / self._spacing(index)
            bend, twist = (np.abs(np.diff(last, order, axis=0)[0]) for order in (2, 3))
            doubt[out] += cells * (cells + 1) * (bend / 2 + twist * (cells + 2) / 6)
        return doubt.reshape(points.shape[1:])

    def places(self) -> Floats:
        errors = self._errors.ravel()
        anywhere = np.random.default_rng(0).integers(0, len(errors), _PLACES)
        chosen = np.union1d(np.argsort(errors)[-_PLACES:], anywhere)
        nodes = np.unravel_index(chosen, self._errors.shape)
        return self.wrapped(
            np.array([line[at] for line, at in zip(self._lines, nodes, strict=True)])
        )

    @property
    def finest(self) -> float:
        axes = zip(self._lines, self.domain.axes, strict=True)
        return min(float(np.diff(line).min()) / axis.length for line, axis in axes)

    @property
    def error(self) -> float:
        """What the samples leave unknown. At a kink, that is about the change over half a cell."""
        return self._given_error + float(self._errors.max())

    @property
    def is_kinked(self) -> bool:
        """Whether that error is confined to a few places, as it is not for noise."""
        return bool(np.median(self._errors) < 0.01 * self._errors.max())

    @cached_property
    def _errors(self) -> Floats:
        """High differences measure smooth data. They overrate a kink, which second ones bound."""
        order = self._degree + 1
        high, second = np.zeros(self._values.shape), np.zeros(self._values.shape)
        for index in range(len(self._lines)):
            high += _KINK_SHARES[order] * self._difference(index, order)
            second = np.maximum(second, _KINK_SHARES[2] * self._difference(index, 2))
        return np.minimum(high, maximum_filter(second, 3))

    @cached_property
    def _spline(self) -> NdBSpline:
        knots, degrees, coefficients = [], [], self._values
        for index, line in enumerate(self._lines):
            degrees.append(min(self._degree, len(line) - 1))
            spline = make_interp_spline(line, coefficients, degrees[-1], axis=index)
            knots.append(spline.t)
            coefficients = np.moveaxis(spline.c, 0, index)
        return NdBSpline(tuple(knots), coefficients, tuple(degrees))

    def _difference(self, index: int, order: int) -> Floats:
        """The size of a central difference along one axis, scaled to the local spacing."""
        line = self._lines[index]
        order = min(order, len(line) - 1)
        values = np.moveaxis(self._values, index, -1)
        for level in range(1, order + 1):
            values = level * np.diff(values) / (line[level:] - line[:-level])
        values = values * ((line[order:] - line[:-order]) / order) ** order
        margins = [(0, 0)] * (values.ndim - 1) + [(order // 2, order - order // 2)]
        return np.moveaxis(np.pad(np.abs(values), margins, mode="edge"), -1, index)

    def _clipped(self, points: Floats) -> Floats:
        axes = zip(points, self.domain.axes, strict=True)
        return np.array([np.clip(along, axis.lower, axis.upper) for along, axis in axes])

    def _inward(self, points: Floats, index: int, beyond: Floats, cells: int) -> Floats:
        """The values some cells inside the ends at which the `points` lie."""
        moved = points.copy()
        moved[index] -= cells * np.sign(beyond) * self._spacing(index)
        return np.asarray(self._spline(moved.T))

    def _spacing(self, index: int) -> float:
        return self.domain.axes[index].length / self.grid.shape[index]
