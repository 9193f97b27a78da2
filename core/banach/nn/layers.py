"""Small modules that many stages are made of."""

from typing import TYPE_CHECKING, Self, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from banach.nn.products import weight_times

if TYPE_CHECKING:
    from banach.data.functions import Functions


@final
class Fitted(eqx.Module):
    """An array that `fit` sets. The optimiser never sees it, so weight decay cannot shrink it."""

    value: Array

    def __init__(self, value: ArrayLike) -> None:
        self.value = jnp.asarray(value, dtype=float)


@final
class Normaliser(eqx.Module):
    """One offset and one scale for each channel, which therefore hold at every resolution."""

    mean: Fitted
    deviation: Fitted

    @classmethod
    def identity(cls, channels: int) -> Self:
        return cls(Fitted(jnp.zeros(channels)), Fitted(jnp.ones(channels)))

    @classmethod
    def of(cls, functions: "Functions") -> Self:
        mean, deviation = functions.channel_moments()
        return cls(Fitted(mean), Fitted(deviation))

    def normalise(self, values: Float[Array, "channels *shape"]) -> Float[Array, "channels *shape"]:
        mean, deviation = self._broadcast(values)
        return (values - mean) / jnp.where(deviation > 0, deviation, 1)

    def restore(self, values: Float[Array, "channels *shape"]) -> Float[Array, "channels *shape"]:
        """Physical units again. A channel that was constant in training stays that constant."""
        mean, deviation = self._broadcast(values)
        return values * deviation + mean

    def _broadcast(self, values: Array) -> tuple[Array, Array]:
        shape = (-1, *[1] * (values.ndim - 1))
        return self.mean.value.reshape(shape), self.deviation.value.reshape(shape)


@final
class Pointwise(eqx.Module):
    """The same affine map of the channels at every point: one plain matrix product."""

    weight: Float[Array, "outputs inputs"]
    bias: Float[Array, " outputs"]

    def __init__(self, inputs: int, outputs: int, *, key: PRNGKeyArray) -> None:
        bound = inputs**-0.5
        drawn = jax.random.uniform(key, (outputs, inputs + 1), minval=-bound, maxval=bound)
        self.weight, self.bias = drawn[:, :-1], drawn[:, -1]

    def __call__(self, values: Float[Array, "inputs *shape"]) -> Float[Array, "outputs *shape"]:
        mixed = weight_times(self.weight, values.reshape(len(values), -1)) + self.bias[:, None]
        return mixed.reshape(-1, *values.shape[1:])
