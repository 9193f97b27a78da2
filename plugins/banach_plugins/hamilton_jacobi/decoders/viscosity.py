"""The viscosity solution, as the least value over the characteristics that reach a point."""

from collections.abc import Callable
from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from banach import DecoderModule, Grid, Sampled, refuse_if
from banach.geometry import Mesh, map_in_chunks
from banach_plugins.hamilton_jacobi.analysis.convexity import (
    is_always_convex,
    is_convex,
    momentum_reach,
)
from banach_plugins.hamilton_jacobi.decoders.branches import least_roots
from banach_plugins.hamilton_jacobi.decoders.cascade import cascade
from banach_plugins.hamilton_jacobi.decoders.inversion import Interpolant
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.particles.matrices import solve
from banach_plugins.particles.refusals import refuse_if_coarse, untorn
from banach_plugins.particles.sheet import Sheet

#: Values on a mesh, and whether a characteristic was found for every one.
_Answer = tuple[Float[Array, "..."], Bool[Array, ""]]


@final
class LeastBranch(DecoderModule):
    """u(x) = min z(y) over the labels y with q(y) = x, where q and z are interpolated in y.

    Attributes:
        equation: Its Hamiltonian must be convex in p if characteristics have crossed.
        nodes: The particles on each axis of the local interpolant.
        tolerance: If given, the error in u up to which a grid is filled one axis at a time.
        max_error: The largest estimated error that is answered, as a share of the range of u.
    """

    equation: Equation = eqx.field(static=True)
    nodes: int = eqx.field(static=True)
    tolerance: float | None = eqx.field(static=True)
    max_error: float = eqx.field(static=True)

    @eqx.filter_jit
    def __call__(self, latent: Sampled, query: Mesh) -> Sampled:
        if not (self.tolerance and isinstance(query, Grid)):
            return Sampled(self._point_by_point(latent, query)[None], query)
        quick = cascade(latent, query, self.nodes)
        allowed = jnp.minimum(self.tolerance, self.max_error * jnp.ptp(latent.values[-1]))
        # Under `vmap` both branches run, but a sheet that passes this test passes every other.
        values = jax.lax.cond(
            quick.error <= allowed,
            lambda: quick.values,
            lambda: self._point_by_point(latent, query),
        )
        return Sampled(values[None], query)

    def _point_by_point(self, latent: Sampled, query: Mesh) -> Float[Array, "..."]:
        sheet = Sheet.of(latent)
        crossed = sheet.is_crossed()
        if not is_always_convex(self.equation):
            sheet = self._refuse_unless_convex(sheet, crossed, latent)
        sheet = untorn(sheet)
        values, found = self._directly(sheet, crossed, query)
        values = refuse_if(
            values,
            ~found,
            "no characteristic was found that ends at one of the queries",
            hint="check that the queries are finite, and raise encoder.points",
        )
        errors = sheet.interpolation_error(self.nodes)
        return refuse_if_coarse(values, sheet, errors, self.max_error)

    def _refuse_unless_convex(self, sheet: Sheet, crossed: Array, particles: Sampled) -> Sheet:
        def is_not_convex() -> Array:
            return ~is_convex(self.equation, momentum_reach(self.equation, particles.values))

        return refuse_if(
            sheet,
            jax.lax.cond(crossed, is_not_convex, lambda: False),
            "characteristics have crossed, and the Hamiltonian is not convex in p, so the least "
            "of their values is not the viscosity solution",
            hint="use `predict`, which turns to other methods; or choose an earlier data.time or a "
            "smaller input",
        )

    def _directly(self, sheet: Sheet, crossed: Array, query: Mesh) -> _Answer:
        targets = sheet.targets(query)
        roots = least_roots(sheet, crossed, targets, self.nodes)
        displacement = Interpolant.of(sheet.displacement, self.nodes)
        value = Interpolant.of(sheet.value[..., None], self.nodes)

        def value_at(target: Array, label: Array) -> Array:
            # The root is known. This gives it the derivatives of the implicit function theorem.
            label = jax.lax.custom_root(
                lambda at: at + displacement(at) - target, label, lambda _, at: at, _solve_linear
            )
            return value(label)

        values = map_in_chunks(value_at, targets, roots.label, cost=value.cost)
        return values.reshape(query.shape), roots.found.all()


def _solve_linear(linear: Callable[[Array], Array], vector: Float[Array, " dim"]) -> Array:
    return solve(jax.jacfwd(linear)(jnp.zeros_like(vector)), vector)
