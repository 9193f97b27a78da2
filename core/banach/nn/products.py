"""Products with weights, as the hardware does them fastest.

Reverse mode transposes each tangent. A transposition that XLA can fold into a product sends it to
a CPU kernel of half the speed or less, so the weights are transposed behind a barrier.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

#: Within `in_bfloat16(True)`, `weight_times` rounds its factors.
in_bfloat16 = jax.make_user_context(False)

#: Thinner products cost little, and hold the data's own digits: they lift and project.
_LEAST_ROUNDED = 8

_Two = tuple[Array, Array]


def weight_times(weight: Float[Array, "o i"], values: Float[Array, "i n"]) -> Float[Array, "o n"]:
    if not in_bfloat16.value or min(weight.shape) < _LEAST_ROUNDED:
        return _times(weight, values)
    return _times(weight.astype(jnp.bfloat16), values.astype(jnp.bfloat16)).astype(values.dtype)


@jax.custom_jvp
def _times(weight: Array, values: Array) -> Array:
    return weight @ values


@_times.defjvp
def _times_jvp(primals: _Two, tangents: _Two) -> _Two:
    (weight, values), (d_weight, d_values) = primals, tangents
    transposed = jax.lax.optimization_barrier(weight.T)
    return weight @ values, transposed.T @ d_values + d_weight @ values


@jax.custom_jvp
def rows_times(
    rows: Float[Array, "b few i"], weights: Float[Array, "b i o"]
) -> Float[Array, "b few o"]:
    """A few rows times each of many weights."""
    return rows @ weights


@rows_times.defjvp
def _rows_times_jvp(primals: _Two, tangents: _Two) -> _Two:
    (rows, weights), (d_rows, d_weights) = primals, tangents
    transposed = jax.lax.optimization_barrier(weights.mT)
    return rows @ weights, d_rows @ transposed.mT + rows @ d_weights
