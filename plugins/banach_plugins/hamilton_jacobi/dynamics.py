"""The characteristic equations, and what can be learnt of a Hamiltonian by sampling it.

A state has shape (2 × dimension + 1, ...): positions q, then momenta p, then the value z.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.particles.states import State, positions_in, unpack

_CONVEXITY_PROBES = 8192


def energy(equation: Equation, q: Array, p: Array) -> Float[Array, "*particles"]:
    return jnp.broadcast_to(jnp.asarray(equation.energy(q, p, jnp), q.dtype), q.shape[1:])


def energy_gradients(equation: Equation, q: Array, p: Array) -> tuple[Array, Array]:
    """∇_q H and ∇ₚH for each particle."""
    gradients: tuple[Array, Array] = jax.grad(lambda at: energy(equation, *at).sum())((q, p))
    return gradients


def velocity(equation: Equation, state: State) -> State:
    """q′ = ∇ₚH, p′ = −∇_q H and z′ = p·∇ₚH − H."""
    q, p, _ = unpack(state)
    by_q, by_p = energy_gradients(equation, q, p)
    return jnp.concatenate([by_p, -by_q, (sum(p * by_p) - energy(equation, q, p))[None]])


def is_convex(equation: Equation, largest_momentum: Float[Array, ""]) -> Bool[Array, ""]:
    """Whether ∇ₚH is monotone between pairs of momenta, near and far, all over the box.

    Half of the pairs cover `largest_momentum` closely, and half span six decades. Secants, unlike
    second derivatives, also see a concave corner such as that of −|p|.
    """
    rng, shape = np.random.default_rng(0), (equation.domain.dimension, _CONVEXITY_PROBES)
    q = jnp.asarray(positions_in(equation.domain, rng.random(shape)), largest_momentum.dtype)
    wide = np.arange(_CONVEXITY_PROBES) % 2 == 0
    scales = jnp.where(wide, 10 ** rng.uniform(-3, 3, _CONVEXITY_PROBES), 1.5 * largest_momentum)
    first = scales * rng.uniform(-1, 1, shape)
    gap = scales * rng.uniform(-1, 1, shape) * 10 ** rng.uniform(-2, 0, _CONVEXITY_PROBES)
    before, after = (energy_gradients(equation, q, p)[1] for p in (first, first + gap))
    rounding = 100 * np.finfo(q.dtype).eps * sum((abs(before) + abs(after)) * abs(gap))
    return ~jnp.any(sum((after - before) * gap) < -rounding)
