"""The viscosity solution, as the least value over the characteristics that reach a point."""

from collections.abc import Callable
from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from banach import DecoderModule, Grid, Sampled, refuse_if
from banach.geometry import Mesh, map_in_chunks
from banach_plugins.hamilton_jacobi import fourier
from banach_plugins.hamilton_jacobi.analysis.convexity import (
    is_always_convex,
    is_convex,
    momentum_reach,
)
from banach_plugins.hamilton_jacobi.decoders.branches import least_roots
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
        tolerance: If given, the error in u that filling a fine grid by Fourier series may add.
        max_error: The largest estimated error that is answered, as a share of the range of u.
    """

    equation: Equation = eqx.field(static=True)
    nodes: int = eqx.field(static=True)
    tolerance: float | None = eqx.field(static=True)
    max_error: float = eqx.field(static=True)

    @eqx.filter_jit
    def __call__(self, latent: Sampled, query: Mesh) -> Sampled:
        sheet = Sheet.of(latent)
        crossed = sheet.is_crossed()
        if not is_always_convex(self.equation):
            sheet = self._refuse_unless_convex(sheet, crossed, latent)
        sheet = untorn(sheet)
        is_even = isinstance(query, Grid) and not query.stretched
        if self.tolerance and is_even and query.size > latent.grid.size:
            assert isinstance(query, Grid)
            values, found = self._by_series(sheet, crossed, latent.grid, query, self.tolerance)
        else:
            values, found = self._directly(sheet, crossed, query)
        values = refuse_if(
            values,
            ~found,
            "no characteristic was found that ends at one of the queries",
            hint="check that the queries are finite, and raise encoder.points",
        )
        errors = sheet.interpolation_error(self.nodes)
        values = refuse_if_coarse(values, sheet, errors, self.max_error)
        return Sampled(values[None], query)

    def _refuse_unless_convex(self, sheet: Sheet, crossed: Array, particles: Sampled) -> Sheet:
        def is_not_convex() -> Array:
            return ~is_convex(self.equation, momentum_reach(self.equation, particles.values))

        return refuse_if(
            sheet,
            jax.lax.cond(crossed, is_not_convex, lambda: False),
            "characteristics have crossed, and the Hamiltonian is not convex in p, so the least "
            "of their values is not the viscosity solution",
            hint="choose an earlier data.time or a smaller input; past this caustic, the equation "
            "needs a monotone grid scheme",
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

    def _by_series(
        self, sheet: Sheet, crossed: Array, coarse: Grid, query: Grid, tolerance: float
    ) -> _Answer:
        """Solve on the `coarse` grid alone, if the solution is smooth enough to extend from it."""
        values, found = self._directly(sheet, crossed, coarse)
        series = fourier.analyse(values, coarse)
        modes = (min(coarse.shape) - 1) // 2
        tail = jnp.abs(fourier.above(series, modes - max(2, modes // 10))).sum()
        series = fourier.truncated(series, modes)
        answer: _Answer = jax.lax.cond(
            found & ~crossed & (tail <= tolerance),
            lambda: (fourier.on_grid(series, query), found),
            lambda: self._directly(sheet, crossed, query),
        )
        return answer


def _solve_linear(linear: Callable[[Array], Array], vector: Float[Array, " dim"]) -> Array:
    return solve(jax.jacfwd(linear)(jnp.zeros_like(vector)), vector)
