"""Spectral weights in canonical polyadic form, whose number barely grows with the dimension."""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach.nn import weight_times
from banach_plugins.stages.fno.transform import Band


@final
class LowRankWeights(eqx.Module):
    """R(k) = V diag(d₁(k₁) d₂(k₂) ...) U, with real U and V and a complex d for each axis.

    Args:
        band: The frequencies k.
        inputs: The number of input channels.
        outputs: The number of output channels.
        rank: The number of terms, which is the length of each d.
        key: Draws the initial weights.
    """

    narrow: Float[Array, "rank inputs"]
    #: For each axis, the real and the imaginary part of d.
    by_axis: tuple[Float[Array, "2 rank _frequencies"], ...]
    widen: Float[Array, "outputs rank"]

    def __init__(
        self, band: Band, inputs: int, outputs: int, rank: int, *, key: PRNGKeyArray
    ) -> None:
        narrow_key, widen_key, *keys = jax.random.split(key, 2 + len(band.shape))
        self.narrow = jax.random.normal(narrow_key, (rank, inputs)) / inputs**0.5
        self.by_axis = tuple(
            jax.random.normal(each, (2, rank, size)) / 2**0.5
            for each, size in zip(keys, band.shape, strict=True)
        )
        # R starts as large as a whole layer's does.
        self.widen = jax.random.normal(widen_key, (outputs, rank)) * (2 / (rank * inputs)) ** 0.5

    def __call__(
        self, spectrum: Float[Array, "inputs 2 frequencies"]
    ) -> Float[Array, "outputs 2 frequencies"]:
        """R(k) times each frequency's channels."""
        rank = len(self.narrow)
        terms = weight_times(self.narrow, spectrum.reshape(len(spectrum), -1))
        factors = self.by_axis[0]
        for along in self.by_axis[1:]:
            factors = _times(factors[..., None], along[:, :, None]).reshape(2, rank, -1)
        scaled = _times(terms.reshape(rank, 2, -1).swapaxes(0, 1), factors).swapaxes(0, 1)
        return weight_times(self.widen, scaled.reshape(rank, -1)).reshape(len(self.widen), 2, -1)


def _times(first: Array, second: Array) -> Array:
    """The product of complex arrays whose first axes hold the real and the imaginary part."""
    (a, b), (c, d) = first, second
    return jnp.stack([a * c - b * d, a * d + b * c])
