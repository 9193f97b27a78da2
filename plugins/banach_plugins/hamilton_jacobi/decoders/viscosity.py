"""The viscosity solution, as the least value over the characteristics that reach a point."""

from collections.abc import Callable
from typing import TypeVar, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from banach import DecoderModule, Grid, Sampled, refuse_if
from banach.geometry import Mesh, map_in_chunks
from banach_plugins.hamilton_jacobi import fourier
from banach_plugins.hamilton_jacobi.decoders.branches import least_roots
from banach_plugins.hamilton_jacobi.decoders.inversion import Interpolant
from banach_plugins.hamilton_jacobi.dynamics import is_convex
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.particles.sheet import Sheet, refuse_if_torn, solve
from banach_plugins.particles.states import unpack

_T = TypeVar("_T")

#: Values on a mesh, and whether a characteristic was found for every one.
_Answer = tuple[Float[Array, "*shape"], Bool[Array, ""]]


def refuse_unless_convex(value: _T, crossed: Array, equation: Equation, particles: Sampled) -> _T:
    largest = jax.lax.stop_gradient(jnp.abs(unpack(particles.values)[1]).max())
    return refuse_if(
        value,
        jax.lax.cond(crossed, lambda: ~is_convex(equation, largest), lambda: False),
        "characteristics have crossed, and the Hamiltonian is not convex in p, so the least of "
        "their values is not the viscosity solution",
        hint="choose an earlier data.time or a smaller input; past this caustic, the equation "
        "needs a monotone grid scheme",
    )


@final
class LeastBranch(DecoderModule):
    equation: Equation = eqx.field(static=True)
    nodes: int = eqx.field(static=True)
    tolerance: float | None = eqx.field(static=True)

    @eqx.filter_jit
    def __call__(self, latent: Sampled, query: Mesh) -> Sampled:
        sheet = Sheet.of(latent)
        crossed = sheet.is_crossed()
        sheet = refuse_unless_convex(sheet, crossed, self.equation, latent)
        sheet = refuse_if_torn(sheet, sheet.is_torn())
        if self.tolerance and isinstance(query, Grid) and query.size > latent.grid.size:
            values, found = self._by_series(sheet, crossed, latent.grid, query, self.tolerance)
        else:
            values, found = self._directly(sheet, crossed, query)
        values = refuse_if(
            values,
            ~found,
            "no characteristic was found that ends at one of the queries",
            hint="check that the queries are finite, and raise encoder.points",
        )
        return Sampled(values[None], query)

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
        modes = min(series.shape) // 2
        head = fourier.truncated(series, modes - max(2, modes // 10))
        tail = jnp.abs(series).sum() - jnp.abs(head).sum()
        answer: _Answer = jax.lax.cond(
            found & ~crossed & (tail <= tolerance),
            lambda: (fourier.on_grid(series, query), found),
            lambda: self._directly(sheet, crossed, query),
        )
        return answer


def _solve_linear(linear: Callable[[Array], Array], vector: Float[Array, " dim"]) -> Array:
    return solve(jax.jacfwd(linear)(jnp.zeros_like(vector)), vector)
