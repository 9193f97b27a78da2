"""Matrix products with weights, in the form that the hardware does fastest.

Reverse mode transposes each weight. If XLA folds that transposition into the product, it takes a
CPU kernel of half the speed or less. So the derivative rules here transpose behind a barrier.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

#: Inside `with in_bfloat16(True)`, `weight_times` rounds its factors to that format.
in_bfloat16 = jax.make_user_context(False)

#: Thinner products are never rounded. They cost little, and they carry the data's own digits.
_LEAST_ROUNDED = 8

_Pair = tuple[Array, Array]


def weight_times(
    weight: Float[Array, "outputs inputs"], values: Float[Array, "inputs points"]
) -> Float[Array, "outputs points"]:
    """`weight @ values`, with a fast gradient, and in bfloat16 if training asks for that."""
    if not in_bfloat16.value or min(weight.shape) < _LEAST_ROUNDED:
        return _times(weight, values)
    return _times(weight.astype(jnp.bfloat16), values.astype(jnp.bfloat16)).astype(values.dtype)


@jax.custom_jvp
def _times(weight: Array, values: Array) -> Array:
    return weight @ values


@_times.defjvp
def _times_jvp(primals: _Pair, tangents: _Pair) -> _Pair:
    weight, values = primals
    d_weight, d_values = tangents
    transposed = jax.lax.optimization_barrier(weight.T)
    return weight @ values, transposed.T @ d_values + d_weight @ values


@jax.custom_jvp
def rows_times(
    rows: Float[Array, "batch few inputs"], weights: Float[Array, "batch inputs outputs"]
) -> Float[Array, "batch few outputs"]:
    """`rows @ weights` with a fast gradient, for a few rows and many weight matrices."""
    return rows @ weights


@rows_times.defjvp
def _rows_times_jvp(primals: _Pair, tangents: _Pair) -> _Pair:
    rows, weights = primals
    d_rows, d_weights = tangents
    transposed = jax.lax.optimization_barrier(weights.mT)
    return rows @ weights, d_rows @ transposed.mT + rows @ d_weights
