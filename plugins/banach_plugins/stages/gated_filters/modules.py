"""The layers of the gated filter network."""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import ApproximatorModule, Pointwise, Sampled, rematerialised, resample
from banach.nn import weight_times
from banach_plugins.stages.gated_filters.filters import FilterBasis


@final
class GatedLayer(eqx.Module):
    """The update B [tanh(a) × b, z], where z = K ∗ P h and (a, b) = A [h, z].

    P and B mix channels, A is affine, and K has one filter for each channel. Where a is small, the
    gate is the product of two filtered fields, as convection is. Where a is large it saturates, so
    that no update grows faster than its input.

    Args:
        basis: The kernels that the filters are sums of.
        width: The number of channels of h and of z.
        gates: The number of channels of a and of b.
        gain: The first updates' size, relative to h.
        key: Draws the initial weights.
    """

    before: Float[Array, "*layers width width"]
    filters: Float[Array, "*layers width kernels"]
    factors: Float[Array, "*layers twice_gates inputs"]
    after: Float[Array, "*layers width terms"]

    def __init__(
        self, basis: FilterBasis, width: int, gates: int, gain: float, *, key: PRNGKeyArray
    ) -> None:
        keys = iter(jax.random.split(key, 4))

        def drawn(outputs: int, inputs: int) -> Array:
            return jnp.asarray(jax.random.normal(next(keys), (outputs, inputs)) * inputs**-0.5)

        self.before = drawn(width, width)
        self.filters = drawn(width, basis.size)
        self.factors = drawn(2 * gates, 2 * width + 1)  # the last column is the bias
        self.after = gain * drawn(width, gates + width)

    def __call__(
        self,
        values: Float[Array, "width points"],
        basis: FilterBasis,
        responses: Float[Array, "2 width *frequencies"],
    ) -> Float[Array, "width points"]:
        """The update, given the `responses` of this layer's filters."""
        mixed = weight_times(self.before, values).reshape(-1, *basis.grid.shape)
        filtered = basis.filtered(mixed, responses).reshape(values.shape)
        # As a channel of ones, the bias gets its gradient from the same matrix product.
        inputs = jnp.concatenate([values, filtered, jnp.ones_like(values[:1])])
        gate, signal = jnp.split(weight_times(self.factors, inputs), 2)
        return weight_times(self.after, jnp.concatenate([jnp.tanh(gate) * signal, filtered]))


@final
class GatedFilterNetwork(ApproximatorModule):
    """Adds each layer's update to h in turn, and gives a mix of the updates' sum.

    Args:
        basis: The filters' kernels. Inputs are interpolated to its grid, and outputs are on it.
        width: The number of input channels, which each layer keeps.
        outputs: The number of output channels.
        layers: The number of layers.
        key: Draws the initial weights.
    """

    #: All layers as one: each array has a first axis of layers.
    layers: GatedLayer
    #: Only if the output has another number of channels than the input.
    readout: Pointwise | None
    basis: FilterBasis = eqx.field(static=True)

    def __init__(
        self, basis: FilterBasis, width: int, outputs: int, layers: int, *, key: PRNGKeyArray
    ) -> None:
        layers_key, readout_key = jax.random.split(key)
        gates = width + width // 2
        self.layers = jax.vmap(lambda key: GatedLayer(basis, width, gates, 0.5 / layers, key=key))(
            jax.random.split(layers_key, layers)
        )
        self.readout = None if outputs == width else Pointwise(width, outputs, key=readout_key)
        self.basis = basis

    def __call__(self, encoded: Sampled) -> Sampled:
        grid = self.basis.grid
        first = resample(encoded, grid).values.reshape(-1, grid.size)

        def updated(values: Array, own: tuple[GatedLayer, Array]) -> tuple[Array, None]:
            layer, responses = own
            return values + rematerialised(layer, values, self.basis, responses), None

        responses = self.basis.responses(self.layers.filters)
        last, _ = jax.lax.scan(updated, first, (self.layers, responses))
        change = (last - first).reshape(-1, *grid.shape)
        return Sampled(change if self.readout is None else self.readout(change), grid)
