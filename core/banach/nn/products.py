"""Matrix products with weights, in the form that the hardware does fastest.

Reverse mode transposes each weight. If XLA folds that transposition into the product, it takes a
CPU kernel of half the speed or less. So the derivative rules here transpose behind a barrier.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

#: Inside `with mixing_in("tf32")` or `"bfloat16"`, `weight_times` rounds its factors to it.
mixing_in = jax.make_user_context(None)

#: Thinner products are never rounded. They cost little, and they carry the data's own digits.
_LEAST_ROUNDED = 8

#: A CPU's vectors hold this many numbers. A product is slow on the columns that are left over.
_LANES = 8

_Pair = tuple[Array, Array]


def weight_times(
    weight: Float[Array, "outputs inputs"], values: Float[Array, "inputs points"]
) -> Float[Array, "outputs points"]:
    """`weight @ values`, with a fast gradient, and with fewer digits if training asks for that."""
    precision = mixing_in.value if min(weight.shape) >= _LEAST_ROUNDED else None
    if precision == "bfloat16":
        rounded = (each.astype(jnp.bfloat16) for each in (weight, values))
        return _times(None, *rounded).astype(values.dtype)
    return _times("tensorfloat32" if precision == "tf32" else None, weight, values)


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _times(precision: str | None, weight: Array, values: Array) -> Array:
    return jnp.matmul(weight, values, precision=precision)


@_times.defjvp
def _times_jvp(precision: str | None, primals: _Pair, tangents: _Pair) -> _Pair:
    weight, values = primals
    d_weight, d_values = tangents
    times = partial(jnp.matmul, precision=precision)
    transposed = jax.lax.optimization_barrier(weight.T)
    return times(weight, values), times(transposed.T, d_values) + times(d_weight, values)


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


def times_constant(
    rows: Float[Array, "*batch inputs"], matrix: Float[np.ndarray, "inputs outputs"]
) -> Float[Array, "*batch outputs"]:
    """`rows @ matrix`, for a matrix that is not learned, and that is narrow on one side."""
    inputs, outputs = matrix.shape

    def product(rows: Array, extra_inputs: int, extra_outputs: int) -> Array:
        padded = np.pad(matrix, ((0, extra_inputs), (0, extra_outputs)))
        if extra_inputs:
            rows = jnp.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(0, extra_inputs)])
        return (rows @ jnp.asarray(padded, rows.dtype))[..., :outputs]

    # Only a narrow result is padded. The tangent's input is the result of the reverse pass.
    narrows = outputs < inputs
    times = jax.custom_jvp(lambda rows: product(rows, 0, -outputs % _LANES if narrows else 0))
    times.defjvps(lambda tangent, *_: product(tangent, 0 if narrows else -inputs % _LANES, 0))
    result: Array = times(rows)
    return result
