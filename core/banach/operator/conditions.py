"""Makes initial and Dirichlet conditions hold exactly, whatever the decoder gives.

On a box, the decoder's mismatch on each face is blended into the interior (Gordon and Hall's
transfinite interpolation). So the output stays as smooth as the decoder's, and one that already
obeys the conditions is not changed. On a mesh, the nodes of the boundary take their values.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, final

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool

from banach.errors import BanachError
from banach.geometry.grids import Grid
from banach.geometry.repeating import repeated
from banach.geometry.sampled import Mesh, Sampled
from banach.geometry.stencils import difference_matrix, lagrange_matrix, times_along
from banach.operator.lattices import Lattice, lattice_of
from banach.physics.calculus import expanded
from banach.physics.system import REST, Condition, Physics
from banach.physics.terms import Coordinate, Derivative, Input, Term, evaluate
from banach.spaces.types import Field

#: A mismatch fades as (1 − s) to this power, where s runs from 0 on its face to 1 on the other.
_FADING = 2
#: An initial rate is that of the cubic through four times, which is how `project` interpolates.
_TIMES_FOR_A_RATE = 4
#: A point that is nearer to a boundary than this share of the box is on it.
_ON_BOUNDARY = 1e-6


@final
@dataclass(frozen=True)
class ExactConditions:
    """The conditions that give an output's value, or its initial rate.

    Attributes:
        conditions: Initial ones first, by rising order in time, and then those on walls.
        boundaries: Every part of the boundary that has a condition of any kind.
        input: The space of the inputs, which the conditions' data may name.
        trained: The training outputs' grid. It is None if they are on meshes.
    """

    conditions: tuple[Condition, ...]
    boundaries: tuple[Condition, ...]
    input: Field
    trained: Mesh | None

    @classmethod
    def of(cls, physics: Physics, space: Field, grid: Mesh | None) -> Self:
        """Those of `physics`, for inputs in `space` and outputs on `grid`, or else on meshes."""
        exact = [each for each in physics.conditions if each.value is not None]
        exact.sort(key=lambda each: (each.kind != "initial", each.time_order))
        return cls(tuple(exact), physics.conditions, space, grid)

    def imposed(self, decode: Callable[[Mesh], Sampled], function: Sampled, query: Mesh) -> Sampled:
        """What `decode` gives at the query, changed so that the conditions hold.

        Args:
            decode: Gives the output at any points.
            function: The input.
            query: A grid or a point set.
        """
        if self.trained is None:
            return self._on_nodes(decode(query), function)
        planes: list[set[float]] = [set() for _ in query.domain.axes]
        for condition in self.conditions:
            planes[query.domain.names.index(str(condition.axis))].update(self._planes(condition))
        lattice = lattice_of(query, [sorted(each) for each in planes])
        channels = decode(lattice.mesh).values
        blended = [
            self._blended(channel, values.reshape(lattice.shape), function, lattice)
            for channel, values in enumerate(channels)
        ]
        return Sampled(jnp.stack([lattice.at_query(values) for values in blended]), query)

    def is_given(self, function: Sampled, output: Sampled) -> Bool[Array, "channels *shape"]:
        """Which of an output's values the conditions give."""
        given = jnp.zeros(output.values.shape, bool)
        for condition in self.conditions:
            if condition.time_order == 0:
                on_it = self._is_on(condition, function, output.mesh)
                given = given.at[condition.channel].set(given[condition.channel] | on_it)
        return given

    def _planes(self, condition: Condition) -> list[float]:
        """The fractions of its axis at which a condition reads the decoder."""
        if condition.time_order == 0:
            return [float(condition.side)]
        assert isinstance(self.trained, Grid)
        times = self.trained.fractions_along(self.trained.domain.names.index(str(condition.axis)))
        count = max(_TIMES_FOR_A_RATE, condition.time_order + 2)
        return [0.0, *times[times > 0][: count - 1].tolist()]

    def _blended(self, channel: int, values: Array, function: Sampled, lattice: Lattice) -> Array:
        """One channel's values on the lattice, with its conditions imposed."""
        faces = []
        for condition in self.conditions:
            if condition.channel != channel:
                continue
            index = lattice.mesh.domain.names.index(str(condition.axis))
            data = _data(condition, function, lattice.mesh).reshape(lattice.shape)
            data = lattice.on_plane(data, index, condition.side)
            distance = abs(jnp.asarray(lattice.fractions[index] - condition.side, values.dtype))
            if condition.time_order:
                values = self._with_rate(condition, values, data, distance, lattice)
                continue
            mismatch = data - lattice.on_plane(values, index, condition.side)
            values = values + _bump(distance, 0) * mismatch
            faces.append(_Face(index, condition.side, data, distance))
        if len({face.index for face in faces}) > 1:
            values = _with_jumps_at_corners(values, faces, lattice)
        for face in reversed(faces):  # so that rounding leaves no trace, and the first has a corner
            values = jnp.where(face.distance == 0, face.data, values)
        return values

    def _with_rate(
        self, condition: Condition, values: Array, data: Array, times: Array, lattice: Lattice
    ) -> Array:
        """The values, with `data` as their initial derivative of the condition's order."""
        order, planes = condition.time_order, np.array(self._planes(condition))
        index = lattice.mesh.domain.names.index(str(condition.axis))
        (weights,) = lagrange_matrix(planes, np.zeros(1), order, len(planes))
        first = lattice.on_plane(values, index, 0.0)
        rate = sum(
            float(weight) * (lattice.on_plane(values, index, plane) - first)
            for weight, plane in zip(weights, planes.tolist(), strict=True)
        )
        mismatch = data * lattice.mesh.domain.axes[index].length ** order - rate
        return jnp.asarray(
            values + _bump(times, order) / float(weights @ _bump(planes, order)) * mismatch
        )

    def _on_nodes(self, output: Sampled, function: Sampled) -> Sampled:
        values = output.values
        for condition in reversed(self.conditions):
            if condition.time_order:
                message = "an initial rate can be imposed only on an output that is on a grid"
                raise BanachError(message, hint="make the rate a channel", key=condition.key)
            on_it = self._is_on(condition, function, output.mesh)
            data = _data(condition, function, output.mesh)
            channel = condition.channel
            values = values.at[channel].set(jnp.where(on_it, data, values[channel]))
        return output.with_values(values)

    def _is_on(self, condition: Condition, function: Sampled, mesh: Mesh) -> Array:
        """Which of the mesh's points lie on a condition's part of the boundary."""
        if condition.axis is not None:
            fractions = mesh.fractions[mesh.domain.names.index(condition.axis)]
            return jnp.asarray(abs(fractions - condition.side) <= _ON_BOUNDARY)
        feature = "distance" if condition.boundary == REST else f"distance_to_{condition.boundary}"
        if feature not in self.input.feature_names:
            raise BanachError(
                f"the input has no {feature}, which tells where {condition.boundary} is",
                hint="add it to the input's `features` or `tags`",
                key=condition.key,
            )
        distance = repeated(function, mesh).values[self.input.channel_names.index(feature)]
        on_it = abs(distance) <= _ON_BOUNDARY * max(axis.length for axis in mesh.domain.axes)
        if condition.boundary == REST:
            for other in self.boundaries:
                if other.boundary != REST:
                    on_it &= ~self._is_on(other, function, mesh)
        return on_it


@final
@dataclass(frozen=True)
class _Face:
    """A face of the box on which one channel's `data` are given, with each point's distance."""

    index: int
    side: int
    data: Array
    distance: Array


def _bump(distance: Any, order: int) -> Any:
    """A function whose lower derivatives vanish at the distance 0, and which is zero at 1."""
    return distance**order * (1 - distance) ** _FADING


def _with_jumps_at_corners(values: Array, faces: list[_Face], lattice: Lattice) -> Array:
    """Mend the faces that a later one has moved, as it does if their data differ where they meet.

    Each face's mismatch is weighted by its inverse distance, so the jump stays at the corner.
    """
    nearness = [math.prod(each.distance for each in faces if each is not face) for face in faces]
    total = jnp.asarray(sum(nearness))
    mended = values
    for face, near in zip(faces, nearness, strict=True):
        mismatch = face.data - lattice.on_plane(values, face.index, face.side)
        mended = mended + near / jnp.where(total > 0, total, 1) * mismatch
    return mended


def _data(condition: Condition, function: Sampled, mesh: Mesh) -> Array:
    """The formula of a condition's value, at every point of the mesh."""

    def value_of(term: Term) -> Array:
        if isinstance(term, Coordinate):
            position = mesh.coordinates[mesh.domain.names.index(term.axis)]
            return jnp.asarray(position, function.values.dtype)
        given = term.operand if isinstance(term, Derivative) else term
        on_grid = isinstance(function.mesh, Grid)
        if not isinstance(given, Input) or (isinstance(term, Derivative) and not on_grid):
            message = "on a mesh, a given value can hold only inputs and coordinates"
            raise BanachError(message, hint="make it a channel of the input", key=condition.key)
        values = function.values[given.channel]
        for axis in term.axes if isinstance(term, Derivative) else ():
            index = function.mesh.domain.names.index(axis)
            values = times_along(difference_matrix(function.grid, index, 1, 6), values, index)
        return repeated(Sampled(values[None], function.mesh), mesh).values[0]

    assert condition.value is not None
    value = evaluate(expanded(condition.value), value_of, jnp)
    return jnp.broadcast_to(jnp.asarray(value, function.values.dtype), mesh.shape)
