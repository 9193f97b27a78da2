"""Matrix products whose gradients suit XLA's CPU kernels.

Each tangent is the usual one, written so that reverse mode, which transposes it, gets a fast form.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

_Two = tuple[Array, Array]


@jax.custom_jvp
def weight_times(weight: Float[Array, "o i"], values: Float[Array, "i n"]) -> Float[Array, "o n"]:
    return weight @ values


@weight_times.defjvp
def _weight_times_jvp(primals: _Two, tangents: _Two) -> _Two:
    (weight, values), (d_weight, d_values) = primals, tangents
    # A transposition that XLA can fold into the product sends it to a kernel of half the speed.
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
    # As outer products, the weights' gradient is added to the batch's without being stored.
    by_weights = [(row[..., None] * d_weights).sum(1) for row in jnp.unstack(rows, axis=1)]
    return rows @ weights, d_rows @ weights + jnp.stack(by_weights, 1)
