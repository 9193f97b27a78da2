"""Particles as a map from where they started, their labels, to where they are.

Lengths here are in cells of the label grid, so a label is a fractional index, and no test of a
sheet depends on the units of an axis.
"""

from typing import NamedTuple, Self, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from banach import Sampled
from banach.geometry import Mesh, flat_index
from banach_plugins.particles.differences import derivative, difference, remainder_factor
from banach_plugins.particles.matrices import adjugate, solve
from banach_plugins.particles.states import unpack
from banach_plugins.particles.targets import fractions_of

_MAX_HOPS = 64
#: A search ends at a node from which Newton's step is this short, in cells.
_NEAR = 0.75


class _Search(NamedTuple):
    hops: Array
    node: Array
    #: Newton's step from the node.
    step: Array
    longest_hop: Array


@final
class Sheet(eqx.Module):
    """The label y has moved to y + displacement(y). Each array is periodic in y.

    Attributes:
        displacement: How far each particle has moved.
        jacobian: The derivative of the position along each label axis, the latter last.
        momentum: The change in the solution from one cell to the next.
        value: The solution at each particle's position.
    """

    displacement: Float[Array, "*shape dim"]
    jacobian: Float[Array, "*shape dim dim"]
    momentum: Float[Array, "*shape dim"]
    value: Float[Array, "*shape"]

    @classmethod
    def of(cls, particles: Sampled) -> Self:
        """The sheet of particles (q, p, z) whose positions are not wrapped into the box."""
        q, p, z = unpack(particles.values)
        grid = particles.grid
        spacing = np.array([axis.length / count for axis, count in grid.axes], q.dtype)
        displacement = jnp.moveaxis(q - grid.coordinates.astype(q.dtype), 0, -1) / spacing
        slopes = [derivative(displacement, axis) for axis in range(len(q))]
        jacobian = jnp.eye(len(q), dtype=q.dtype) + jnp.stack(slopes, axis=-1)
        return cls(displacement, jacobian, jnp.moveaxis(p, 0, -1) * spacing, z)

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of labels on each axis."""
        return self.value.shape

    def targets(self, query: Mesh) -> Float[Array, "targets dim"]:
        """A mesh's points, in cells, wrapped into the box."""
        dtype = self.value.dtype
        return fractions_of(query, dtype) % 1 * np.array(self.shape, dtype)

    def at(self, array: Array, nodes: Int[Array, "*batch dim"]) -> Array:
        """An array over the labels at some nodes, which may lie past the seam."""
        flattened = array.reshape(-1, *array.shape[len(self.shape) :])
        return flattened[flat_index(nodes, np.array(self.shape))]

    def least_determinant(self) -> Float[Array, ""]:
        """A cautious estimate of the Jacobian's least determinant, between the nodes too."""
        _, determinant = adjugate(self.jacobian)
        axes = range(len(self.shape))
        # A parabola dips below its nearest sample by at most an eighth of its second difference.
        dip = sum(jnp.maximum(difference(determinant, axis, 2), 0) for axis in axes)
        return jnp.min(determinant - dip / 6)

    def is_crossed(self) -> Bool[Array, ""]:
        """Whether the sheet has folded over, or is about to."""
        return self.least_determinant() <= 0

    def is_torn(self) -> Bool[Array, ""]:
        """Whether the positions vary too abruptly for any interpolant to follow them."""
        axes = range(len(self.shape))
        roughness = [jnp.abs(difference(self.displacement, axis, 4)) for axis in axes]
        return ~(jnp.stack(roughness) <= 1).all()

    def interpolation_error(self, order: int) -> Float[Array, "*shape"]:
        """An estimate of the error in u near each label, for an interpolant of an even order.

        Errors δz and δq show in the solution as δz − p·δq.
        """
        # Without the offset, a large constant in u cannot pass for roughness.
        value = self.value - self.value.ravel()[0]
        error = jnp.zeros_like(value)
        for axis in range(len(self.shape)):
            astray = difference(self.displacement, axis, order)
            excess = difference(value, axis, order)
            error += jnp.abs(excess - jnp.sum(self.momentum * astray, axis=-1))
        return remainder_factor(order) * error

    def locate(self, target: Float[Array, " dim"]) -> Float[Array, " dim"]:
        """The label that ends at `target`, to a fraction of a cell, if nothing has crossed.

        Newton's method hops from node to node, and shortens its hops whenever it turns back.
        """
        fixed, goal = jax.lax.stop_gradient((self, target))

        def hop(search: _Search) -> _Search:
            length = jnp.abs(search.step).max()
            shortened = search.step * jnp.minimum(1, search.longest_hop / length)
            node = search.node + jnp.round(shortened).astype(int)
            step = fixed._newton_step(node, goal)
            halved = jnp.minimum(search.longest_hop, length) / 2
            longest_hop = jnp.where(step @ search.step < 0, halved, search.longest_hop)
            return _Search(search.hops + 1, node, step, jnp.maximum(longest_hop, 1))

        def is_far(search: _Search) -> Array:
            return (search.hops < _MAX_HOPS) & (jnp.abs(search.step).max() > _NEAR)

        node = jnp.round(goal - fixed.at(fixed.displacement, goal.astype(int))).astype(int)
        longest_hop = jnp.asarray(max(self.shape) / 8, goal.dtype)
        start = _Search(jnp.zeros((), int), node, fixed._newton_step(node, goal), longest_hop)
        node = jax.lax.while_loop(is_far, hop, start).node
        return node.astype(goal.dtype) + jnp.clip(self._newton_step(node, target), -_NEAR, _NEAR)

    def _newton_step(self, node: Int[Array, " dim"], target: Array) -> Float[Array, " dim"]:
        miss = target - node.astype(target.dtype) - self.at(self.displacement, node)
        return solve(self.at(self.jacobian, node), miss)
