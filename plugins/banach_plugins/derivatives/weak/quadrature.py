"""The values of terms at the quadrature points of cells and facets."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, final

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from banach.physics import (
    Condition,
    Coordinate,
    Derivative,
    Input,
    Normal,
    Output,
    Physics,
    Term,
    evaluate,
    expanded,
    linear_parts,
    order,
)
from banach_plugins.derivatives.weak.elements import Simplices
from banach_plugins.derivatives.weak.forms import Balance

_NEWTON_STEPS = 4


@final
@dataclass(frozen=True)
class Points:
    """The fields at the quadrature points of some simplices.

    Attributes:
        physics: Says which field a term names.
        weights: Each corner's linear function at each point, of shape (point, corner).
        values: The outputs, then the inputs, then the coordinates: (field, simplex, point).
        slopes: Their gradients, of shape (field, axis, simplex, point).
        normals: On facets, the outward normal, of shape (axis, simplex, 1).
    """

    physics: Physics
    weights: Array
    values: Array
    slopes: Array
    normals: Array

    @classmethod
    def of(
        cls, physics: Physics, fields: Array, simplices: Simplices, *, on_facets: bool
    ) -> "Points":
        """From the fields at the nodes, with a rule that is exact for quadratic functions."""
        count = simplices.nodes.shape[1] - on_facets
        small = (count + 1 - math.sqrt(count + 1)) / (count * (count + 1))
        rule = np.pad(small + (1 - count * small) * np.eye(count), [(0, 0), (int(on_facets), 0)])
        weights = jnp.asarray(rule, fields.dtype)
        gradients = jnp.asarray(simplices.gradients, fields.dtype)
        corners = fields[:, simplices.nodes]
        values = (corners[:, :, None] * weights).sum(axis=-1)
        # Without its offset, a constant has a gradient of exactly zero.
        slopes = ((corners - corners[..., :1])[:, None] * jnp.moveaxis(gradients, -1, 0)).sum(-1)
        normals = -gradients[:, 0] / jnp.linalg.norm(gradients[:, 0], axis=1, keepdims=True)
        slopes = jnp.broadcast_to(slopes[..., None], (*slopes.shape, count))
        return cls(physics, weights, values, slopes, normals.T[..., None])

    def __call__(self, term: Term) -> Array:
        space, outputs = self.physics.space, len(self.physics.outputs)

        def value_of(leaf: Term) -> Array:
            if isinstance(leaf, Coordinate):
                return self.values[space.index(leaf.axis) - len(space)]
            if isinstance(leaf, Normal):
                return self.normals[space.index(leaf.axis)]
            bare = leaf.operand if isinstance(leaf, Derivative) else leaf
            assert isinstance(bare, Input | Output)
            field = bare.channel + (outputs if isinstance(bare, Input) else 0)
            if isinstance(leaf, Derivative):
                return self.slopes[field, space.index(leaf.axes[0])]
            return self.values[field]

        value = jnp.asarray(evaluate(term, value_of, jnp), self.values.dtype)
        return jnp.broadcast_to(value, self.values.shape[1:])

    def obeying(self, conditions: Sequence[Condition]) -> "Points":
        """On facets: with the normal slopes that the Neumann and Robin conditions ask for."""
        residuals = [expanded(each.residual) for each in conditions if each.value is None]
        given = {each.channel for each in conditions if each.value is not None}
        free = np.array([u.channel for u in self.physics.outputs if u.channel not in given], int)
        if not residuals:
            return self

        def tilted(tilts: Array) -> "Points":
            return replace(self, slopes=self.slopes.at[free].add(tilts[:, None] * self.normals))

        def mismatch(tilts: Array) -> Array:
            return jnp.stack([tilted(tilts)(residual) for residual in residuals])

        tilts = jnp.zeros_like(self.values[free])
        units = jnp.eye(len(free), dtype=tilts.dtype)[..., None, None] * jnp.ones_like(tilts)
        is_linear = all(order(linear_parts(residual)[1]) < 1 for residual in residuals)
        for _ in range(1 if is_linear else _NEWTON_STEPS):
            found, linear = jax.linearize(mismatch, tilts)
            columns = jax.vmap(linear)(units)
            if len(free) == 1:
                tilts = tilts - found / columns[0]
            else:
                tilts = tilts - jnp.linalg.solve(columns.T, found.T[..., None])[..., 0].T
        return tilted(tilts)

    def outflow(self, balance: Balance) -> Array:
        """On facets: the flux along the outward normal."""
        return jnp.asarray(
            sum(self(f) * n for f, n in zip(balance.flux, self.normals, strict=True))
        )

    def tested(self, values: Array, sizes: Any) -> Array:
        """The integral of `values` times each corner's linear function: (simplex, corner)."""
        means = (values[..., None] * self.weights).mean(axis=1)
        return means * jnp.asarray(sizes, values.dtype)[:, None]
