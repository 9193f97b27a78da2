"""Computes in float64 for a caller who has left JAX's 64-bit mode off."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jax.interpreters.ad import JVPTracer
from jaxtyping import Array, PyTree

from banach.errors import BanachError
from banach.geometry.grids import Floats

#: Below this share of its mean, float32 rounds a channel's deviation by a thousandth or more.
_LEAST_DEVIATION = 1e-4
_SMALLEST, _LARGEST = 1e-30, 1e30


def check_fits_float32(side: str, means: Floats, deviations: Floats) -> None:
    """Refuse if float32 cannot hold channels with these `means` and `deviations`."""
    sizes = np.hypot(means, deviations)
    is_faint = (deviations > 0) & (deviations < _LEAST_DEVIATION * abs(means))
    is_extreme = (sizes > 0) & ((sizes < _SMALLEST) | (sizes > _LARGEST))
    if (is_faint | is_extreme).any():
        raise BanachError(
            f"float32 cannot hold this model's {side}, and under jit, vmap and grad JAX rounds "
            "to float32 while its 64-bit mode is off",
            hint='first call jax.config.update("jax_enable_x64", True)',
        )


def in_double_precision(function: Callable[[PyTree], Array], arguments: PyTree) -> Array:
    """`function(arguments)` with 64-bit mode on, for its derivatives too.

    Turning the mode on around the call is not enough, since `jax.grad` runs its backward pass
    after the call has returned, and would then mix the two precisions.
    """

    def apply(arguments: PyTree) -> Array:
        with jax.enable_x64(True):
            return function(arguments)

    def forward(is_varied: PyTree, arguments: PyTree) -> tuple[Array, Any]:
        varied, fixed = eqx.partition(arguments, is_varied)
        with jax.enable_x64(True):
            output, pull_back = jax.vjp(lambda each: function(eqx.combine(each, fixed)), varied)
        return output, pull_back

    def backward(pull_back: Any, cotangent: Array, *_: Any) -> PyTree:
        with jax.enable_x64(True):
            return pull_back(cotangent)[0]

    # Forward mode has no backward pass, and JAX does not allow it through a custom one.
    if any(isinstance(leaf, JVPTracer) for leaf in jax.tree.leaves(arguments)):
        return apply(arguments)
    differentiable = eqx.filter_custom_vjp(apply)
    differentiable.def_fwd(forward)
    differentiable.def_bwd(backward)
    output: Array = differentiable(arguments)
    return output
