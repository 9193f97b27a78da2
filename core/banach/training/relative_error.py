"""The error that training minimises. It depends on no field's unit and no channel's offset."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self, final

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach.components.learning import Loss
from banach.data.functions import Functions
from banach.geometry.sampled import Sampled
from banach.nn.layers import normalising_moments
from banach.spaces.types import Field

#: In units of a field's deviation in training: the floor under a target's own variation.
_FLOOR = 0.03
#: In the same units: a target that varies less than this is constant.
_CONSTANT = 1e-4


@final
@dataclass(frozen=True)
class RelativeError:
    """Each output field's error, relative to how much its target varies in space.

    For a prediction p and a target u with spatial mean ū, a field's error is

        ‖p − u‖ / √(‖u − ū‖² + (0.03 σ)²),

    where σ is the field's standard deviation over the training set. Small targets thus count as
    much as large ones. A target that is constant in space, as a scalar is, has ‖p − u‖ / σ.

    Attributes:
        loss: The norm.
        space: The outputs' space, which says which channels make up each field.
        deviations: Each field's σ, by name.
        shares: Each field's weight, by name. They sum to one.
    """

    loss: Loss
    space: Field
    deviations: Mapping[str, float]
    shares: Mapping[str, float]

    @classmethod
    def of(cls, loss: Loss, space: Field, outputs: Functions) -> Self:
        """The error for a space whose training targets are `outputs`."""
        by_channel = normalising_moments(outputs)[1]
        deviations = {
            field.name: float(np.hypot.reduce(by_channel[list(field.channels)])) or 1.0
            for field in space.quantities
        }
        return cls(loss, space, deviations, loss.shares(space))

    def __call__(self, prediction: Sampled, target: Sampled) -> dict[str, Float[Array, ""]]:
        """Each field's error times its share, by name. Both are on one mesh."""
        terms = {}
        for field in self.space.quantities:
            predicted = _channels(prediction, field.channels)
            wanted = _channels(target, field.channels)
            error = self._error(predicted, wanted, self.deviations[field.name])
            terms[field.name] = self.shares[field.name] * error
        return terms

    def _error(self, prediction: Sampled, target: Sampled, deviation: float) -> Array:
        # Squaring in units of the deviation neither overflows nor underflows.
        difference = (prediction.values - target.values) / deviation
        error = self.loss.squared_norm(target.with_values(difference))
        variation = self.loss.squared_norm(target.with_values(_centred(target) / deviation))
        ratio = error / jnp.where(variation > _CONSTANT**2, variation + _FLOOR**2, 1)
        # The square root's slope is infinite at an exact fit.
        return jnp.where(ratio == 0, 0, jnp.sqrt(jnp.where(ratio == 0, 1, ratio)))


def _channels(function: Sampled, channels: tuple[int, ...]) -> Sampled:
    if len(channels) == len(function.values):
        return function
    chosen = np.array(channels)
    mask = None if function.mask is None else function.mask[chosen]
    return Sampled(function.values[chosen], function.mesh, mask)


def _centred(function: Sampled) -> Array:
    """The values, less each channel's mean over the points that are not missing."""
    count = len(function.values)
    weights = jnp.broadcast_to(function.weights, function.values.shape).reshape(count, -1)
    values = function.values.reshape(count, -1)
    # Measured from one of its values, a constant is exactly zero, however large it is.
    values = values - values[:, :1]
    total = weights.sum(axis=1, keepdims=True)
    mean = jnp.sum(weights * values, axis=1, keepdims=True) / jnp.where(total > 0, total, 1)
    return (values - mean).reshape(function.values.shape)
