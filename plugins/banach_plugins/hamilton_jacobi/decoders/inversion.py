"""Interpolates a sheet in its labels, where it stays smooth even once it has folded."""

from functools import cache
from typing import NamedTuple, Self, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from banach.geometry import Floats
from banach_plugins.particles.matrices import solve

#: At a cusp, each step of Newton's method gains only a factor of 2/3.
_MAX_STEPS = 40
#: How far outside its cell a root may lie, in cells. The overlap leaves no gap at a border.
_MARGIN = 0.5


class _Search(NamedTuple):
    steps: Array
    #: The place in the cell, from 0 to 1 on each axis.
    within: Array
    #: Infinite until the search has converged.
    value: Array
    going: Array


class Root(NamedTuple):
    """For each target, a label whose characteristic ends there."""

    label: Float[Array, "... dim"]
    #: The value that the label carries, which is infinite if no root was found.
    value: Float[Array, "..."]

    @property
    def found(self) -> Bool[Array, "..."]:
        return self.value < jnp.inf


@cache
def lagrange_coefficients(nodes: int) -> Floats:
    """Of each node's Lagrange polynomial, as (power, node), about the middle of the cell."""
    places = np.arange(nodes) - (nodes - 1) / 2
    others = [np.delete(places, node) for node in range(nodes)]
    pairs = zip(places, others, strict=True)
    return np.stack([np.poly(rest)[::-1] / np.prod(at - rest) for at, rest in pairs], axis=1)


def _lagrange_weights(within: Float[Array, ""], nodes: int) -> Float[Array, " nodes"]:
    weights = jnp.zeros(nodes, within.dtype)
    for row in lagrange_coefficients(nodes)[::-1].astype(within.dtype):
        weights = weights * (within - 0.5) + row
    return weights


@final
class Interpolant(eqx.Module):
    """Periodic grid values, as one tensor-product polynomial for each cell."""

    padded: Float[Array, "*padded channels"]
    nodes: int = eqx.field(static=True)

    @classmethod
    def of(cls, values: Float[Array, "*shape channels"], nodes: int) -> Self:
        """The interpolant through `nodes` values on each axis, centred on each cell."""
        margins = [(nodes // 2 - 1, nodes // 2)] * (values.ndim - 1)
        return cls(jnp.pad(values, [*margins, (0, 0)], mode="wrap"), nodes)

    @property
    def cost(self) -> int:
        """The numbers that one cell's polynomial is made from."""
        return int(self.nodes ** (self.padded.ndim - 1) * self.padded.shape[-1])

    def __call__(self, label: Float[Array, " dim"]) -> Float[Array, " channels"]:
        cell = jnp.floor(label).astype(int)
        return self._evaluate(self._patch(cell), label - cell.astype(label.dtype))

    def invert(self, target: Array, cell: Int[Array, " dim"], start: Float[Array, " dim"]) -> Root:
        """Solve label + displacement(label) = target in `cell`, from the place `start` in it.

        The channels must be the displacement, then the value.
        """
        patch = self._patch(cell)
        corner = cell.astype(target.dtype)
        identity = jnp.eye(len(cell), dtype=target.dtype)
        eps = float(np.finfo(target.dtype).eps)

        def improve(search: _Search) -> _Search:
            within = search.within
            values, slopes = self._with_slopes(patch, within)
            residual = target - corner - within - values[:-1]
            # At a cusp the Jacobian is singular, and a step from the root would leave it.
            exact = jnp.abs(residual).max() <= 4 * eps * max(self.padded.shape)
            step = jnp.where(exact, 0, solve(identity + slopes[:-1], residual))
            converged = jnp.abs(step).max() <= eps**0.3
            outward = (jnp.abs(within - 0.5) >= 0.5 + _MARGIN) & (step * (within - 0.5) > 0)
            return _Search(
                steps=search.steps + 1,
                within=jnp.clip(within + step, -_MARGIN, 1 + _MARGIN),
                value=jnp.where(converged, values[-1] + jnp.sum(slopes[-1] * step), jnp.inf),
                going=~converged & ~outward.any() & (search.steps < _MAX_STEPS),
            )

        no_value = jnp.full((), jnp.inf, start.dtype)
        search = _Search(jnp.zeros((), int), start, no_value, jnp.array(True))
        search = jax.lax.while_loop(lambda search: search.going, improve, search)
        return Root(corner + search.within, search.value)

    def _patch(self, cell: Int[Array, " dim"]) -> Array:
        shape = np.array(self.padded.shape[:-1]) - (self.nodes - 1)
        sizes = (self.nodes,) * len(cell) + self.padded.shape[-1:]
        return jax.lax.dynamic_slice(self.padded, jnp.append(cell % shape, 0), sizes)

    def _evaluate(self, patch: Array, within: Float[Array, " dim"]) -> Float[Array, " channels"]:
        for place in within:
            patch = _combined(_lagrange_weights(place, self.nodes), patch)
        return patch

    def _with_slopes(self, patch: Array, within: Float[Array, " dim"]) -> tuple[Array, Array]:
        """The channels, and their derivatives as (channel, axis), sharing the partial sums."""
        slopes: list[Array] = []
        for place in within:
            weights, rates = jax.jvp(
                lambda at: _lagrange_weights(at, self.nodes), (place,), (jnp.ones_like(place),)
            )
            slopes = [*(_combined(weights, slope) for slope in slopes), _combined(rates, patch)]
            patch = _combined(weights, patch)
        return patch, jnp.stack(slopes, axis=-1)


def _combined(weights: Float[Array, " nodes"], patch: Float[Array, "nodes *rest"]) -> Array:
    return jnp.tensordot(weights, patch, 1)
