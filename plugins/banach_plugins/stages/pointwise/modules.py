"""An encoder and a decoder that mix the channels at each point."""

from dataclasses import replace
from typing import ClassVar, Self, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from banach import (
    DecoderModule,
    EncoderModule,
    Field,
    Grid,
    Normaliser,
    Pointwise,
    Sampled,
    resample,
)
from banach.data import Functions
from banach.geometry import Mesh, repeated
from banach.spaces import Domain
from banach_plugins.stages.layers import activated, count_features, position_features


@final
class Lifting(EncoderModule):
    """An affine map of the normalised values and the position, at each point.

    Args:
        channels: The number of input channels.
        output: The field that it gives.
        positions: The indices of the axes whose coordinate is an input.
        grid: The next stage's, if it is stretched or has more axes. With None, the input's is kept.
        key: Draws the initial weights.
    """

    fits_on_own_points: ClassVar[bool] = True

    normaliser: Normaliser
    widen: Pointwise
    domain: Domain = eqx.field(static=True)
    positions: tuple[int, ...] = eqx.field(static=True)
    grid: Grid | None = eqx.field(static=True)

    def __init__(
        self,
        channels: int,
        output: Field,
        positions: tuple[int, ...],
        *,
        grid: Grid | None = None,
        key: PRNGKeyArray,
    ) -> None:
        features = count_features(output.domain, axes=positions)
        self.normaliser = Normaliser.identity(channels)
        self.widen = Pointwise(channels + features, output.channels, key=key)
        self.domain = output.domain
        self.positions = positions
        self.grid = grid

    def fit(self, inputs: Functions) -> Self:
        return self.with_(normaliser=Normaliser.of(inputs))

    def __call__(self, function: Sampled) -> Sampled:
        narrow = self.features(function)
        return narrow.with_values(self.widen(narrow.values))

    def features(self, function: Sampled) -> Sampled:
        """What the affine map reads: the normalised channels, and then the position."""
        function = function.with_values(self.normaliser.normalise(function.values))
        if self.grid is not None:
            function = repeated(function, self.grid)
        mesh = replace(function.mesh, domain=self.domain)
        values = function.values
        if self.positions:  # ONNX cannot join an empty array
            positions = position_features(mesh, axes=self.positions)
            values = jnp.concatenate([values, positions.astype(values.dtype)])
        return Sampled(values, mesh)


@final
class Standardising(EncoderModule):
    """The normalised values, at each point.

    Args:
        channels: The number of input channels.
    """

    fits_on_own_points: ClassVar[bool] = True

    normaliser: Normaliser

    def __init__(self, channels: int) -> None:
        self.normaliser = Normaliser.identity(channels)

    def fit(self, inputs: Functions) -> Self:
        return self.with_(normaliser=Normaliser.of(inputs))

    def __call__(self, function: Sampled) -> Sampled:
        return Sampled(self.normaliser.normalise(function.values), function.mesh)


@final
class PointwiseReadout(DecoderModule):
    """B GELU(A h) at each point, interpolated to the query and restored to physical units.

    Args:
        width: The number of channels of h.
        hidden: The width of the hidden layer.
        channels: The number of output channels.
        key: Draws the initial weights.
    """

    fits_on_own_points: ClassVar[bool] = True

    hidden: Pointwise
    narrow: Pointwise
    normaliser: Normaliser

    def __init__(self, width: int, hidden: int, channels: int, *, key: PRNGKeyArray) -> None:
        hidden_key, narrow_key = jax.random.split(key)
        self.hidden = Pointwise(width, hidden, key=hidden_key)
        self.narrow = Pointwise(hidden, channels, key=narrow_key)
        self.normaliser = Normaliser.identity(channels)

    def fit(self, outputs: Functions) -> Self:
        return self.with_(normaliser=Normaliser.of(outputs))

    def __call__(self, latent: Sampled, query: Mesh) -> Sampled:
        values = self.narrow(activated(self.hidden(latent.values)))
        output = resample(latent.with_values(values), query)
        return output.with_values(self.normaliser.restore(output.values))


@final
class AffineReadout(DecoderModule):
    """A h at each point, interpolated to the query and restored to physical units.

    Args:
        width: The number of channels of h.
        channels: The number of output channels.
        key: Draws the initial weights.
    """

    fits_on_own_points: ClassVar[bool] = True

    narrow: Pointwise
    normaliser: Normaliser

    def __init__(self, width: int, channels: int, *, key: PRNGKeyArray) -> None:
        self.narrow = Pointwise(width, channels, key=key)
        self.normaliser = Normaliser.identity(channels)

    def fit(self, outputs: Functions) -> Self:
        return self.with_(normaliser=Normaliser.of(outputs))

    def __call__(self, latent: Sampled, query: Mesh) -> Sampled:
        output = resample(latent.with_values(self.narrow(latent.values)), query)
        return output.with_values(self.normaliser.restore(output.values))
