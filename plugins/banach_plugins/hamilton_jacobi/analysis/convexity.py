"""Whether a Hamiltonian is convex in p. Only then is the lowest branch the viscosity solution."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from banach_plugins.hamilton_jacobi.analysis.quadratic import as_quadratic
from banach_plugins.hamilton_jacobi.analysis.sharp_places import sharp_places
from banach_plugins.hamilton_jacobi.dynamics import energy_gradients, largest_of_each
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.particles.states import State, positions_in, unpack

_PROBES = 8192
#: The solution's gradient between two particles may be somewhat larger than at either.
_MARGIN = 1.5


def is_always_convex(equation: Equation) -> bool:
    """Whether H is known to be convex for all momenta, so that no input needs a check."""
    quadratic = as_quadratic(equation)
    return quadratic is not None and quadratic.is_convex()


def momentum_reach(equation: Equation, state: State) -> Float[Array, " dim"]:
    """On each axis, how large a momentum may be within `equation.time` of this state."""
    q, p, _ = unpack(jax.lax.stop_gradient(state))
    forces, _ = energy_gradients(equation, q, p)
    return _MARGIN * largest_of_each(p) + equation.time * largest_of_each(forces)


def is_convex(equation: Equation, reach: Float[Array, " dim"]) -> Bool[Array, ""]:
    """Whether H is convex for momenta up to `reach` on each axis, all over the box.

    It tests (∇ₚH(b) − ∇ₚH(a))·(b − a) ≥ 0 on pairs of momenta, near and far. Each axis is probed
    on its own scale, so units do not matter. Secants, unlike second derivatives, also see a concave
    corner such as that of −|p|.
    """
    if is_always_convex(equation):
        return jnp.array(True)
    rng = np.random.default_rng(0)
    shape = (equation.domain.dimension, _PROBES)
    places = rng.choice(sharp_places(equation), _PROBES, axis=1)
    places[:, ::2] = rng.random(shape)[:, ::2]
    q = jnp.asarray(positions_in(equation.domain, places), reach.dtype)

    # Half of the pairs fill the box of momenta evenly, and half close in on zero.
    near_zero = np.where(rng.random(shape) < 0.5, 1, 10 ** rng.uniform(-4, 0, shape))
    first = near_zero * rng.uniform(-1, 1, shape)
    # Half of the gaps point in any direction, and half lie close to an axis.
    skew = np.where(rng.random(_PROBES) < 0.5, 1, 10 ** rng.uniform(-6, 0, shape))
    second = first + skew * 10 ** rng.uniform(-3, 0, _PROBES) * rng.uniform(-1, 1, shape)
    a = reach[:, None] * first.astype(reach.dtype)
    b = reach[:, None] * np.clip(second, -1, 1).astype(reach.dtype)

    _, at_a = energy_gradients(equation, q, a)
    _, at_b = energy_gradients(equation, q, b)
    sizes = jnp.sum((jnp.abs(at_a) + jnp.abs(at_b)) * jnp.abs(b - a), axis=0)
    rounding = 100 * float(np.finfo(reach.dtype).eps) * sizes
    return ~jnp.any(jnp.sum((at_b - at_a) * (b - a), axis=0) < -rounding)
