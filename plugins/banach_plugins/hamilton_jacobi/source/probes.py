"""Samples the assumptions under which HJ-Net is sound. A probe is evidence, not proof."""

from dataclasses import replace

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach import RefusalError, Sampled, raising_refusals
from banach.data import Functions
from banach_plugins.hamilton_jacobi.dynamics import energy_gradients, is_convex
from banach_plugins.hamilton_jacobi.encoder.modules import launch
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.solvers.settings import Adaptive
from banach_plugins.hamilton_jacobi.source.pairs import double_precision, series_through
from banach_plugins.hamilton_jacobi.source.reference import first_labels
from banach_plugins.particles.sheet import Sheet
from banach_plugins.particles.states import positions_in, unpack

_INPUTS = 8
_GROWTH_PROBES = 4096
#: Caustics are sought up to this multiple of the equation's time.
_HORIZON = 4
_SLICES = 64


def findings(equation: Equation, inputs: Functions) -> dict[str, float | str]:
    with double_precision():
        starts = []
        for (values,) in inputs.values[:_INPUTS]:
            series = series_through(jnp.asarray(values, float), inputs.grid)
            starts.append(eqx.filter_jit(launch)(series, first_labels(equation, series)))
        largest = max(float(np.abs(unpack(start.values)[1]).max()) for start in starts)
        convex = eqx.filter_jit(is_convex)(equation, jnp.asarray(largest))
        growth, caustic = growth_constant(equation), first_caustic(equation, starts)
    return {
        "growth constant": "unbounded: momenta may blow up" if growth is None else growth,
        "convex in p": "yes" if convex else "no",
        "largest initial momentum": largest,
        "first caustic time": caustic,
    }


def growth_constant(equation: Equation) -> float | None:
    """The least L with −p·∇_q H ≤ L(1 + |p|²), or None if the ratio keeps growing with |p|."""
    rng, shape = np.random.default_rng(0), (equation.domain.dimension, _GROWTH_PROBES)
    q = jnp.asarray(positions_in(equation.domain, rng.random(shape)))
    directions = rng.standard_normal(shape)
    sizes = 10 ** rng.uniform(-1, 4, _GROWTH_PROBES)
    p = sizes * directions / np.linalg.norm(directions, axis=0)
    by_q = np.asarray(eqx.filter_jit(energy_gradients)(equation, q, jnp.asarray(p))[0])
    with np.errstate(all="ignore"):
        ratios = np.nan_to_num(-np.sum(p * by_q, axis=0) / (1 + sizes**2), posinf=np.inf)
    near, far = (float(ratios[part].max(initial=0)) for part in (sizes < 100, sizes >= 100))
    return max(near, far) + 0.0 if far <= 2 * near < np.inf else None


def first_caustic(equation: Equation, starts: list[Sampled]) -> float | str:
    """The earliest time at which the characteristics from any of `starts` cross."""
    step = replace(equation, time=_HORIZON * equation.time / _SLICES)
    particles, before = starts, 1.0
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
def _least_determinant(particles: Sampled) -> Float[Array, ""]:
    return Sheet.of(particles).least_determinant()
