"""Particles as a map from where they started, their labels, to where they are.

Lengths here are in cells of the label grid, so a label is a fractional index.
"""

from collections.abc import Mapping
from typing import Self, TypeVar, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from banach import Grid, Sampled, refuse_if
from banach.geometry import Mesh, flat_index
from banach_plugins.particles.states import unpack

_T = TypeVar("_T")

#: The hops so far, the node, Newton's step from it and the longest hop allowed.
_Search = tuple[Array, Array, Array, Array]

_FIRST_DIFFERENCE = {-3: -1 / 60, -2: 3 / 20, -1: -3 / 4, 1: 3 / 4, 2: -3 / 20, 3: 1 / 60}
SECOND_DIFFERENCE = {-1: 1.0, 0: -2.0, 1: 1.0}
_FOURTH_DIFFERENCE = {-2: 1.0, -1: -4.0, 0: 6.0, 1: -4.0, 2: 1.0}

_MAX_HOPS = 64
#: A search ends at a node from which Newton's step is this short, in cells.
_NEAR = 0.75


def difference(values: Array, axis: int, stencil: Mapping[int, float]) -> Array:
    """A periodic finite difference, from the weight of each offset."""
    reach, size = max(stencil), values.shape[axis]
    margins = [(reach, reach) if each == axis else (0, 0) for each in range(values.ndim)]
    padded = jnp.pad(values, margins, mode="wrap")
    terms = (
        weight * jax.lax.slice_in_dim(padded, reach + offset, reach + offset + size, axis=axis)
        for offset, weight in stencil.items()
    )
    return sum(terms, jnp.zeros_like(values))


def adjugate(matrix: Float[Array, "*batch dim dim"]) -> tuple[Array, Float[Array, "*batch"]]:
    """The adjugate and the determinant. Closed forms fuse, where library calls would not."""
    rows = [matrix[..., row, :] for row in range(matrix.shape[-1])]
    match rows:
        case [first, second]:
            columns = [second[..., ::-1] * np.array([1, -1]), first[..., ::-1] * np.array([-1, 1])]
        case [first, second, third]:
            columns = [jnp.cross(second, third), jnp.cross(third, first), jnp.cross(first, second)]
        case _:
            columns = [jnp.ones_like(rows[0])]
    return jnp.stack(columns, axis=-1), jnp.sum(rows[0] * columns[0], axis=-1)


def solve(matrix: Float[Array, "dim dim"], vector: Float[Array, " dim"]) -> Float[Array, " dim"]:
    """matrix⁻¹ vector, which is huge but finite if the matrix is singular."""
    cofactors, determinant = adjugate(matrix)
    least = np.finfo(matrix.dtype).eps
    return jnp.sum(cofactors * vector, axis=1) / jnp.where(determinant == 0, least, determinant)


def fractions_of(query: Mesh, dtype: jnp.dtype) -> Float[Array, "targets dim"]:
    """A mesh's points, as fractions of its box."""
    if isinstance(query, Grid):
        # Built on the device: as a constant, a fine grid would slow compilation.
        lines = [(jnp.arange(n, dtype=dtype) + a.offset) / a.cells(n) for a, n in query.axes]
        return jnp.stack(jnp.meshgrid(*lines, indexing="ij"), axis=-1).reshape(query.size, -1)
    return jnp.asarray(query.fractions.T, dtype)


@final
class Sheet(eqx.Module):
    """The label y has moved to y + displacement(y). Each array is periodic in y."""

    displacement: Float[Array, "*shape dim"]
    #: The derivative of the position along each label axis, the latter last.
    jacobian: Float[Array, "*shape dim dim"]
    momentum: Float[Array, "*shape dim"]
    value: Float[Array, "*shape"]

    @classmethod
    def of(cls, particles: Sampled) -> Self:
        q, p, z = unpack(particles.values)
        grid = particles.grid
        spacing = np.array([axis.length / count for axis, count in grid.axes], q.dtype)
        displacement = jnp.moveaxis(q - grid.coordinates.astype(q.dtype), 0, -1) / spacing
        slopes = [difference(displacement, axis, _FIRST_DIFFERENCE) for axis in range(len(q))]
        jacobian = jnp.eye(len(q), dtype=q.dtype) + jnp.stack(slopes, axis=-1)
        return cls(displacement, jacobian, jnp.moveaxis(p, 0, -1) * spacing, z)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape

    def targets(self, query: Mesh) -> Float[Array, "targets dim"]:
        return fractions_of(query, self.value.dtype) % 1 * np.array(self.shape)

    def at(self, array: Array, nodes: Int[Array, "*batch dim"]) -> Array:
        """One of the sheet's arrays at some nodes, which may lie past the seam."""
        flattened = array.reshape(-1, *array.shape[len(self.shape) :])
        return flattened[flat_index(nodes, np.array(self.shape))]

    def least_determinant(self) -> Float[Array, ""]:
        """A cautious estimate of the Jacobian's least determinant, between the nodes too."""
        determinant = adjugate(self.jacobian)[1]
        axes = range(len(self.shape))
        # A parabola dips below its nearest sample by at most an eighth of its second difference.
        dip = sum(jnp.maximum(difference(determinant, a, SECOND_DIFFERENCE), 0) for a in axes)
        return jnp.min(determinant - dip / 6)

    def is_crossed(self) -> Bool[Array, ""]:
        return self.least_determinant() <= 0

    def is_torn(self) -> Bool[Array, ""]:
        """Whether the positions vary too abruptly for any interpolant to follow them."""
        axes = range(len(self.shape))
        roughness = [jnp.abs(difference(self.displacement, a, _FOURTH_DIFFERENCE)) for a in axes]
        return ~(jnp.stack(roughness) <= 1).all()

    def locate(self, target: Float[Array, " dim"]) -> Float[Array, " dim"]:
        """The label that ends at `target`, to a fraction of a cell, if nothing has crossed.

        Newton's method hops from node to node, and shortens its hops whenever it turns back.
        """
        fixed, goal = jax.lax.stop_gradient((self, target))

        def hop(state: _Search) -> _Search:
            count, node, step, longest = state
            length = jnp.abs(step).max()
            node += jnp.round(step * jnp.minimum(1, longest / length)).astype(int)
            following = fixed._newton_step(node, goal)
            longest = jnp.where(following @ step < 0, jnp.minimum(longest, length) / 2, longest)
            return count + 1, node, following, jnp.maximum(longest, 1)

        def is_far(state: _Search) -> Array:
            return (state[0] < _MAX_HOPS) & (jnp.abs(state[2]).max() > _NEAR)

        node = jnp.round(goal - fixed.at(fixed.displacement, goal.astype(int))).astype(int)
        longest = jnp.asarray(max(self.shape) / 8, goal.dtype)
        start = (jnp.zeros((), int), node, fixed._newton_step(node, goal), longest)
        node = jax.lax.while_loop(is_far, hop, start)[1]
        return node + jnp.clip(self._newton_step(node, target), -_NEAR, _NEAR)

    def _newton_step(self, node: Int[Array, " dim"], target: Array) -> Float[Array, " dim"]:
        return solve(self.at(self.jacobian, node), target - node - self.at(self.displacement, node))


def refuse_if_torn(value: _T, torn: Bool[Array, ""]) -> _T:
    return refuse_if(
        value,
        torn,
        "neighbouring characteristics have parted too abruptly to interpolate between them",
        hint="raise encoder.points; the Hamiltonian must be smooth, and a rough or noisy input "
        "needs a lower encoder.modes",
    )


def single_valued(particles: Sampled) -> Sheet:
    """The particles' sheet, refused unless it is the graph of a smooth function."""
    sheet = Sheet.of(particles)
    sheet = refuse_if(
        sheet,
        sheet.is_crossed(),
        "characteristics have crossed, or are about to, so moving least squares does not apply",
        hint="use the 'viscosity' decoder, which is right past a caustic; if noise in the "
        "input is the cause, lower encoder.modes",
    )
    return refuse_if_torn(sheet, sheet.is_torn())
