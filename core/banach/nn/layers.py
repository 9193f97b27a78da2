"""Small modules that many stages are made of."""

from typing import Self, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from banach.data.functions import Functions
from banach.geometry.grids import Floats
from banach.nn.products import weight_times


@final
class Fitted(eqx.Module):
    """An array that `fit` sets. The optimiser never sees it, so weight decay cannot shrink it."""

    value: Array

    def __init__(self, value: ArrayLike) -> None:
        self.value = jnp.asarray(value, dtype=float)


def normalising_moments(functions: Functions) -> tuple[Floats, Floats]:
    """Each channel's mean and standard deviation over samples and space, each of shape (channel,).

    The deviation is exactly zero for a channel that is constant up to rounding, as a constant is
    after interpolation. Normalising would otherwise blow that rounding up to size one.
    """
    mean, deviation = functions.channel_moments()
    stored_as = np.result_type(functions[:1].loaded().values.dtype, np.float32)
    rounding = max(2 * float(np.finfo(stored_as).eps), 1e-14) * np.abs(mean)
    return mean, np.where(deviation > rounding, deviation, 0)


@final
class Normaliser(eqx.Module):
    """Takes each channel from physical units to mean zero and variance one, and back.

    It has one offset and one scale for each channel, so it holds at every resolution. A stage
    that sees only normalised values learns the same model in any units.

    Attributes:
        mean: Of shape (channel,).
        deviation: Of shape (channel,). It is zero for a channel that was constant in training.
    """

    mean: Fitted
    deviation: Fitted

    @classmethod
    def identity(cls, channels: int) -> Self:
        """A normaliser that changes nothing, to hold the place of a fitted one."""
        return cls(Fitted(jnp.zeros(channels)), Fitted(jnp.ones(channels)))

    @classmethod
    def of(cls, functions: Functions) -> Self:
        """The normaliser of these functions, whose moments are taken with quadrature weights."""
        mean, deviation = normalising_moments(functions)
        return cls(Fitted(mean), Fitted(deviation))

    def normalise(self, values: Float[Array, "channels *shape"]) -> Float[Array, "channels *shape"]:
        """(values − mean) / deviation.

        A channel that was constant in training becomes zero. Nothing was learnt about it, and any
        other value would depend on its units.
        """
        mean, deviation = self._broadcast(values)
        return (values - mean) / jnp.where(deviation > 0, deviation, jnp.inf)

    def restore(self, values: Float[Array, "channels *shape"]) -> Float[Array, "channels *shape"]:
        """values × deviation + mean. A channel that was constant in training has that value."""
        mean, deviation = self._broadcast(values)
        return values * deviation + mean

    def _broadcast(self, values: Array) -> tuple[Array, Array]:
        shape = (-1,) + (1,) * (values.ndim - 1)
        return self.mean.value.reshape(shape), self.deviation.value.reshape(shape)


@final
class Pointwise(eqx.Module):
    """The affine map W h + b of the channels, the same at every point.

    Args:
        inputs: The number of input channels.
        outputs: The number of output channels.
        key: Draws W and b, uniformly between ±1/√inputs.
    """

    weight: Float[Array, "outputs inputs"]
    bias: Float[Array, " outputs"]

    def __init__(self, inputs: int, outputs: int, *, key: PRNGKeyArray) -> None:
        bound = inputs**-0.5
        drawn = jax.random.uniform(key, (outputs, inputs + 1), minval=-bound, maxval=bound)
        self.weight = drawn[:, :-1]
        self.bias = drawn[:, -1]

    def __call__(self, values: Float[Array, "inputs *shape"]) -> Float[Array, "outputs *shape"]:
        mixed = weight_times(self.weight, values.reshape(len(values), -1)) + self.bias[:, None]
        return mixed.reshape(-1, *values.shape[1:])
