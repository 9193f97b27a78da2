"""Attention with a softmax, in one kernel on a device that has such a kernel."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from banach.nn.products import mixing_in, weight_times
from banach.runtime.batching import current_device

#: cuDNN's kernel needs this compute capability, and a width that is a multiple of 8 up to 128.
_LEAST_CAPABILITY = 8
_WIDTHS = range(8, 129, 8)


def attended(
    queries: Float[Array, "width points"],
    keys: Float[Array, "tokens width"],
    values: Float[Array, "width tokens"],
) -> Float[Array, "width points"]:
    """For each point, the mean of the values, weighted by the softmax of key · query.

    The fused kernel never stores the weights. It has only low precision, so it is used only
    while training with `precision: bfloat16`.
    """
    if mixing_in.value != "bfloat16" or len(queries) not in _WIDTHS or not _has_fused_kernel():
        return weight_times(values, jax.nn.softmax(weight_times(keys, queries), axis=0))
    # The kernel takes (batch, sequence, head, width).
    rounded = (rows[None, :, None].astype(jnp.bfloat16) for rows in (queries.T, keys, values.T))
    with jax.numpy_dtype_promotion("standard"):  # it mixes precisions, as a user may have forbidden
        means = jax.nn.dot_product_attention(*rounded, scale=1.0, implementation="cudnn")
    return means[0, :, 0].T.astype(values.dtype)


def _has_fused_kernel() -> bool:
    device = current_device()
    is_nvidia = "cuda" in device.client.platform_version.lower()
    return is_nvidia and float(device.compute_capability) >= _LEAST_CAPABILITY
