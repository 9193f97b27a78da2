"""The weak form with linear cells, and the inverse that turns its residual into an error."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, final

import jax
import jax.numpy as jnp
from jax.scipy.sparse.linalg import cg
from jaxtyping import Array, Float

from banach import BanachError, PointSet, Sampled
from banach.data import Functions
from banach.operator import Discretisation, Network
from banach.physics import (
    Condition,
    Physics,
)
from banach_plugins.derivatives.weak.elements import Elements, Simplices, elements_of
from banach_plugins.derivatives.weak.forms import Balance, balances_of, by_boundary
from banach_plugins.derivatives.weak.quadrature import Points

_TOLERANCE = 1e-3


@final
class WeakForm(Discretisation):
    """Tests each equation against the linear functions of the nodes.

    The result is multiplied by the inverse of a stiffness matrix with the equation's diffusion and
    reaction. For a linear problem of diffusion, that gives the distance to the finite element
    solution.
    """

    def __init__(self, physics: Physics) -> None:
        self.physics = physics
        self._balances = balances_of(physics)
        self._parts = by_boundary(physics)

    def arrays(self, inputs: Functions) -> Elements:
        return jax.tree.map(jnp.asarray, elements_of(inputs, self._parts))  # type: ignore[no-any-return]

    def residuals(
        self,
        function: Sampled,
        output: Sampled,
        scales: Float[Array, " channels"],
        *,
        own: Any = None,
        network: Network | None = None,
    ) -> dict[str, Array]:
        if not isinstance(output.mesh, PointSet) or output.mesh.shape != function.mesh.shape:
            raise BanachError("the weak form needs the output at the nodes of the input's mesh")
        dtype = output.values.dtype
        known = [function.values.astype(dtype), jnp.asarray(output.mesh.coordinates, dtype)]
        values, is_given = self._with_given_values(jnp.concatenate([output.values, *known]), own)
        residuals = {}
        for channel, balance in enumerate(self._balances):
            is_free = ~is_given[channel] & (output.weights > 0)
            imbalance = self._imbalance(balance, values, own)
            matrix = self._stiffness(channel, jax.lax.stop_gradient(values), own)
            size = jnp.where(scales[channel] > 0, scales[channel], jnp.inf).astype(dtype)
            inside = _solved(matrix, own, is_free, imbalance / size)
            error = jnp.where(is_free, inside, (output.values[channel] - values[channel]) / size)
            residuals[balance.name] = error * jnp.sqrt(output.weights)
        return residuals

    def _with_given_values(self, fields: Array, own: Elements) -> tuple[Array, Array]:
        """The fields with the values that Dirichlet conditions give, and where those are."""
        count = fields.shape[1]
        is_given = jnp.zeros((len(self._balances), count), bool)
        nothing = jnp.zeros(0, fields.dtype)
        at_nodes = Points(self.physics, nothing, fields[..., None], nothing, nothing)
        for condition in reversed(self.physics.conditions):
            if condition.value is not None:
                facets, channel = own.facets[condition.boundary], condition.channel
                on_it = (
                    jnp.zeros(count, bool).at[facets.nodes[:, 1:]].max(facets.sizes[:, None] > 0)
                )
                given = jnp.where(on_it, at_nodes(condition.value)[:, 0], fields[channel])
                fields = fields.at[channel].set(given)
                is_given = is_given.at[channel].max(on_it)
        return fields, is_given

    def _imbalance(self, balance: Balance, fields: Array, own: Elements) -> Array:
        """∫ (source φ − flux · ∇φ) + ∮ φ flux · n, for each node's linear function φ."""
        points = Points.of(self.physics, fields, own.cells, on_facets=False)
        flux = jnp.stack([points(term).mean(axis=1) for term in balance.flux], axis=-1)
        gradients, sizes = (jnp.asarray(each, fields.dtype) for each in own.cells[1:])
        by_corner = points.tested(points(balance.source), sizes)
        by_corner -= sizes[:, None] * (gradients * flux[:, None]).sum(axis=-1)
        total = jnp.zeros_like(fields[0]).at[own.cells.nodes].add(by_corner)
        for facets, conditions in self._open_parts(own):
            points = Points.of(self.physics, fields, facets, on_facets=True).obeying(conditions)
            total = total.at[facets.nodes].add(points.tested(points.outflow(balance), facets.sizes))
        return total

    def _stiffness(self, channel: int, fields: Array, own: Elements) -> tuple[Array, Array]:
        """The entries of −div(k grad) at each node's neighbours, and a diagonal to add to them."""
        balance = self._balances[channel]
        gradients, sizes = (jnp.asarray(each, fields.dtype) for each in own.cells[1:])
        points = Points.of(self.physics, fields, own.cells, on_facets=False)

        def mean_flux(tilt: Array) -> Array:
            tilted = replace(points, slopes=points.slopes.at[channel].add(tilt))
            return jnp.stack([tilted(term) for term in balance.flux]).mean(axis=(0, 2))

        def lumped(shift: Array, simplices: Simplices, conditions: Sequence[Condition]) -> Array:
            """The source in cells, or the outflow through facets, with the output shifted."""
            at = Points.of(self.physics, fields, simplices, on_facets=bool(conditions))
            at = replace(at, values=at.values.at[channel].add(shift)).obeying(conditions)
            values = at.outflow(balance) if conditions else at(balance.source)
            return at.tested(values, simplices.sizes)

        zero = jnp.zeros((), fields.dtype)
        diffusion = jnp.abs(jax.jacfwd(mean_flux)(zero))
        diffusion = jnp.maximum(diffusion, 1e-6 * diffusion.max())
        local = (diffusion * sizes)[:, None, None] * (
            gradients[:, :, None] * gradients[:, None]
        ).sum(-1)
        entries = jnp.zeros(own.neighbours.shape, fields.dtype)
        entries = entries.at[own.cells.nodes[..., None], own.slots].add(local)
        diagonal = jnp.zeros_like(fields[0])
        for simplices, conditions in [(own.cells, []), *self._open_parts(own)]:
            slopes = jax.jacfwd(lumped)(zero, simplices, conditions)
            diagonal = diagonal.at[simplices.nodes].add(jnp.abs(slopes))
        return entries, diagonal

    def _open_parts(self, own: Elements) -> list[tuple[Simplices, list[Condition]]]:
        """The parts of the boundary on which some output's value is not given."""
        return [
            (own.facets[name], conditions)
            for name, conditions in self._parts.items()
            if any(each.value is None for each in conditions)
        ]


def _solved(matrix: tuple[Array, Array], own: Elements, is_free: Array, load: Array) -> Array:
    """The solution of the stiffness system on the free nodes, by conjugate gradients."""
    entries, extra = matrix
    nodes = jnp.arange(len(load), dtype=own.neighbours.dtype)
    diagonal = jnp.where(own.neighbours == nodes[:, None], entries, 0).sum(axis=1) + extra
    scale = jnp.where(is_free, jax.lax.rsqrt(jnp.where(diagonal > 0, diagonal, 1)), 0)
    entries = scale[:, None] * entries * scale[own.neighbours]
    # The small shift keeps it definite if no condition fixes the level.
    extra = jnp.where(is_free, scale * extra * scale + 0.01 / len(load) ** 2, 1)

    def times(values: Array) -> Array:
        return (entries * values[own.neighbours]).sum(axis=1) + extra * values

    # In these units the load is of the size of the solution, whatever the equation's units.
    weight = scale / scale.max()
    steps = 20 * math.ceil(len(load) ** (1 / own.cells.gradients.shape[-1]))
    solution, _ = cg(times, weight * load * scale.max() ** 2, tol=_TOLERANCE, maxiter=steps)
    # At a NaN, conjugate gradients stop and give zero, which would pass for a perfect output.
    is_finite = jnp.isfinite(times(jnp.ones_like(load))).all()
    return jnp.asarray(jnp.where(is_finite, weight, jnp.nan) * (solution + 0 * load))
