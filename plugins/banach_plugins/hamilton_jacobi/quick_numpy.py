"""`jax.numpy`, with a sine and a cosine that are several times as fast in float64 on a CPU.

XLA calls the C library for each float64 sine, which stops it from vectorising the whole loop, and
most of a flow's time goes there. A polynomial vectorises. Its error is about the rounding error
of the angle itself.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

#: Of sin(r) / r, in powers of r². They reach rounding error for |r| ≤ π/2.
_TAYLOR = [(-1) ** power / math.factorial(2 * power + 1) for power in range(11)]


def __getattr__(name: str) -> Any:
    return getattr(jnp, name)


def sin(angle: Any) -> Array:
    return _sine(angle) if _is_double(angle) else jnp.sin(angle)


def cos(angle: Any) -> Array:
    return _cosine(angle) if _is_double(angle) else jnp.cos(angle)


def _is_double(value: Any) -> bool:
    return isinstance(value, jax.Array) and value.dtype == "float64"


def _shifted_sine(angle: Array, half_turns: float) -> Array:
    """sin(angle + π × half_turns)."""
    nearest = jnp.floor(angle / math.pi + (half_turns + 0.5))
    rest = angle - (nearest - half_turns) * math.pi
    sign = 1 - 2 * (nearest - 2 * jnp.floor(nearest / 2))
    series = jnp.zeros_like(rest)
    for coefficient in reversed(_TAYLOR):
        series = series * (rest * rest) + coefficient
    return sign * rest * series


@jax.custom_jvp
def _sine(angle: Array) -> Array:
    return _shifted_sine(angle, 0.0)


@jax.custom_jvp
def _cosine(angle: Array) -> Array:
    return _shifted_sine(angle, 0.5)


_sine.defjvps(lambda change, _, angle: _cosine(angle) * change)
_cosine.defjvps(lambda change, _, angle: -_sine(angle) * change)
