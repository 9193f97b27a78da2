"""Samples the assumptions under which HJ-Net is sound. A probe is evidence, not proof."""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach import Grid, RefusalError, Sampled, raising_refusals
from banach.data import Functions
from banach_plugins.hamilton_jacobi import fourier
from banach_plugins.hamilton_jacobi.analysis.convexity import is_convex, momentum_reach
from banach_plugins.hamilton_jacobi.dynamics import energy_gradients
from banach_plugins.hamilton_jacobi.encoder.modules import launch
from banach_plugins.hamilton_jacobi.encoder.noise import without_noise
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.solvers.settings import Adaptive
from banach_plugins.particles.sheet import Sheet
from banach_plugins.particles.spaces import label_domain
from banach_plugins.particles.states import positions_in, unpack

_LEAST_LABELS = {1: 256, 2: 48, 3: 32}
_INPUTS = 8
_GROWTH_PROBES = 4096
#: Caustics are sought up to this multiple of the equation's time.
_HORIZON = 4
_SLICES = 64


def findings(equation: Equation, inputs: Functions) -> dict[str, float | str]:
    """What `banach compile` reports, from H and the first few training inputs."""
    if not equation.is_periodic or equation.depends_on_time:
        return {}  # the probes are about one sheet of particles, which these problems never use
    with jax.enable_x64(True), raising_refusals():
        starts = [_start(jnp.asarray(u, float), inputs.grid) for (u,) in inputs.values[:_INPUTS]]
        together = jnp.stack([start.values for start in starts], axis=1)
        _, momenta, _ = unpack(together)
        largest = float(np.abs(momenta).max())
        reach = eqx.filter_jit(momentum_reach)(equation, together)
        convex = bool(eqx.filter_jit(is_convex)(equation, reach))
        growth = growth_constant(equation)
        caustic = first_caustic(equation, starts)
    return {
        "growth constant": "unbounded: momenta may blow up" if growth is None else growth,
        "convex in p": "yes" if convex else "no",
        "largest initial momentum": largest,
        "first caustic time": caustic,
    }


def growth_constant(equation: Equation) -> float | None:
    """The least L with −p·∇_q H ≤ L(1 + |p|²), or None if the ratio keeps growing with |p|."""
    rng = np.random.default_rng(0)
    shape = (equation.domain.dimension, _GROWTH_PROBES)
    q = jnp.asarray(positions_in(equation.domain, rng.random(shape)))
    directions = rng.standard_normal(shape)
    sizes = 10 ** rng.uniform(-1, 4, _GROWTH_PROBES)
    p = sizes * directions / np.linalg.norm(directions, axis=0)
    by_q = np.asarray(eqx.filter_jit(energy_gradients)(equation, q, jnp.asarray(p))[0])
    with np.errstate(all="ignore"):
        ratios = np.nan_to_num(-np.sum(p * by_q, axis=0) / (1 + sizes**2), posinf=np.inf)
    near = float(ratios[sizes < 100].max(initial=0))
    far = float(ratios[sizes >= 100].max(initial=0))
    if not np.isfinite(near) or far > 2 * near:
        return None
    return abs(max(near, far))  # not −0


def first_caustic(equation: Equation, starts: list[Sampled]) -> float | str:
    """The earliest time at which the characteristics from any of `starts` cross."""
    step = replace(equation, time=_HORIZON * equation.time / _SLICES)
    particles = starts
    before = 1.0
    for done in range(_SLICES):
        try:
            with raising_refusals():
                particles = [p.with_values(Adaptive().advance(step, p.values)) for p in particles]
        except RefusalError:
            return f"none before {done * step.time:.3g}, when the characteristics blow up"
        after = min(float(_least_determinant(each)) for each in particles)
        if after <= 0:
            return (done + before / (before - after)) * step.time
        before = after
    return f"later than {_HORIZON * equation.time:g}"


@eqx.filter_jit
def _start(values: Float[Array, "*shape"], grid: Grid) -> Sampled:
    """Particles from one input, less its noise, on labels that are at least as fine."""
    series = fourier.analyse(values - values.mean(), grid)
    series, _ = without_noise(series, values, grid)
    count = max(_LEAST_LABELS[series.ndim], *series.shape)
    return launch(series, Grid.of(label_domain(grid.domain), count))


@eqx.filter_jit
def _least_determinant(particles: Sampled) -> Float[Array, ""]:
    return Sheet.of(particles).least_determinant()
