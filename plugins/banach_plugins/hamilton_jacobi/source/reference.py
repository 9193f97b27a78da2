"""Reference solutions, which no decoder's interpolation error enters to first order.

Interpolation only proposes the label whose characteristic ends at a point. That characteristic is
then integrated from the exact initial data, and its small miss is made up with its momentum.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from banach import BanachError, Grid, Sampled
from banach.geometry import Floats, map_in_chunks
from banach_plugins.hamilton_jacobi import fourier
from banach_plugins.hamilton_jacobi.decoders.branches import least_roots
from banach_plugins.hamilton_jacobi.decoders.viscosity import refuse_unless_convex
from banach_plugins.hamilton_jacobi.encoder.modules import launch
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.solvers.settings import Adaptive
from banach_plugins.particles.sheet import Sheet
from banach_plugins.particles.spaces import label_domain
from banach_plugins.particles.states import State

_FIRST_LABELS = {1: 256, 2: 48, 3: 32}
_MAX_LABELS = {1: 2**16, 2: 1024, 3: 128}
_NODES = 8
#: As a share of the box. The error in the value is of the order of its square.
_MAX_MISS = 2e-6


def first_labels(equation: Equation, series: fourier.Series) -> Grid:
    count = max(_FIRST_LABELS[series.ndim], *(size + 1 for size in series.shape))
    return Grid.of(label_domain(equation.domain), count)


def solve(equation: Equation, series: fourier.Series, grid: Grid) -> Floats:
    """The viscosity solution on `grid`, from labels refined until every characteristic hits."""
    labels = first_labels(equation, series)
    while True:
        start = _launch(series, labels)
        origins, found = _aim(equation, start.with_values(_advance(equation, start.values)), grid)
        if found:
            end = np.asarray(_advance(equation, _start_at(series, origins, labels)))
            q, p, z = np.split(end, [series.ndim, -1])
            lengths = np.array([[axis.length] for axis in grid.domain.axes])
            miss = grid.coordinates.reshape(q.shape) - q
            miss -= lengths * np.round(miss / lengths)
            if np.abs(miss / lengths).max() <= _MAX_MISS:
                return np.reshape(z + np.sum(p * miss, axis=0), grid.shape)
        if 2 * labels.shape[0] > _MAX_LABELS[series.ndim]:
            raise BanachError(
                f"the reference solution does not converge with {labels} characteristics",
                hint="use smoother initial data or an earlier time; H must be smooth",
            )
        labels = Grid.of(labels.domain, 2 * labels.shape[0])


_launch = eqx.filter_jit(launch)


def _advance(equation: Equation, state: State) -> State:
    return Adaptive().advance(equation, state.reshape(len(state), -1)).reshape(state.shape)


@eqx.filter_jit
def _aim(
    equation: Equation, particles: Sampled, grid: Grid
) -> tuple[Float[Array, "points dim"], Bool[Array, ""]]:
    """Where the minimising characteristics start, and whether all were found."""
    sheet = Sheet.of(particles)
    crossed, torn = sheet.is_crossed(), sheet.is_torn()
    sheet = refuse_unless_convex(sheet, crossed & ~torn, equation, particles)
    # The search of a torn sheet could be long, and would be of no use.
    sheet = jax.tree.map(lambda array: jnp.where(torn, 0, array), sheet)
    roots = least_roots(sheet, crossed, sheet.targets(grid), _NODES)
    axes = zip(particles.grid.axes, roots.label.T, strict=True)
    origins = [axis.lower + axis.length * label / count for (axis, count), label in axes]
    return jnp.stack(origins, axis=1), roots.found.all() & ~torn


@eqx.filter_jit
def _start_at(series: fourier.Series, origins: Float[Array, "points dim"], labels: Grid) -> State:
    initial = jax.value_and_grad(lambda point: fourier.at_point(series, labels.domain, point))
    values, momenta = map_in_chunks(initial, origins, cost=series.size)
    return jnp.concatenate([origins.T, momenta.T, values[None]])
