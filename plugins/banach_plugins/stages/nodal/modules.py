"""From the values at a mesh's nodes to their coefficients, and back."""

from collections.abc import Iterator
from typing import ClassVar, Self, final

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach import DecoderModule, EncoderModule, PointSet, Sampled, refuse_if
from banach.data import Functions
from banach.geometry import Floats, Mesh
from banach_plugins.stages.nodal.basis import NodalBasis
from banach_plugins.stages.nodal.topology import Topology, coordinates_of, with_length

#: Points are the same if they differ by less than this share of their coordinates' size.
_ROUNDING = 1e-6


@final
class NodalCoefficients(EncoderModule):
    """Encodes the nodes' positions and values as their coefficients on principal components.

    Args:
        nodes: The points of one training mesh.
        channels: How many of the input's first channels are used.
        components: The number of coefficients.
        samples: The number of training samples.
    """

    fits_on_own_points: ClassVar[bool] = True

    topology: Topology
    basis: NodalBasis
    channels: int = eqx.field(static=True)

    def __init__(self, nodes: PointSet, channels: int, components: int, samples: int) -> None:
        self.topology = Topology.empty(nodes, samples)
        self.basis = NodalBasis.empty(components, nodes.domain.dimension + channels, nodes.size)
        self.channels = channels

    def fit(self, inputs: Functions) -> Self:
        size = self.topology.size

        def samples() -> Iterator[Floats]:
            for chunk in inputs.chunks():
                rows = [coordinates_of(chunk), chunk.values[:, : self.channels]]
                yield np.concatenate(rows, axis=1)[..., :size]

        basis = self.basis.fit(samples, _mean_weights(inputs, size), inputs.mesh.domain.dimension)
        return self.with_(topology=self.topology.fit(inputs), basis=basis)

    def __call__(self, function: Sampled) -> Float[Array, " count"]:
        values = _at_nodes(function, self.topology)[: self.channels]
        array = jnp.concatenate([self.topology.positions(function.mesh), values])
        return self.topology.checked(self.basis.coefficients(array), function.mesh)


@final
class NodalSeries(DecoderModule):
    """Decodes coefficients as the mean plus a combination of principal components, by node.

    Args:
        nodes: The points of one training mesh.
        channels: The number of output channels.
        components: The number of coefficients.
        samples: The number of training samples.
    """

    fits_on_own_points: ClassVar[bool] = True

    topology: Topology
    basis: NodalBasis

    def __init__(self, nodes: PointSet, channels: int, components: int, samples: int) -> None:
        self.topology = Topology.empty(nodes, samples)
        self.basis = NodalBasis.empty(components, channels, nodes.size)

    def fit(self, outputs: Functions) -> Self:
        size = self.topology.size

        def samples() -> Iterator[Floats]:
            return (chunk.values[..., :size] for chunk in outputs.chunks())

        basis = self.basis.fit(samples, _mean_weights(outputs, size), coordinates=0)
        return self.with_(topology=self.topology.fit(outputs), basis=basis)

    def __call__(self, latent: Float[Array, " count"], query: Mesh) -> Sampled:
        values = with_length(self.basis.array(latent), query.size).reshape(-1, *query.shape)
        return Sampled(self.topology.checked(values, query), query)

    def checked(self, output: Sampled, given: Mesh) -> Sampled:
        asked, own = self.topology.positions(output.mesh), self.topology.positions(given)
        rounding = _ROUNDING * abs(self.topology.shapes.mean.value).max()
        values = refuse_if(
            output.values,
            (abs(asked - own) > rounding).any(),
            "the output is known only at the nodes of the input's own mesh",
            hint="ask for no other points; for any points, train `lift`, `token-attention` and "
            "`project`",
        )
        return output.with_values(values)

    def encode(self, function: Sampled) -> Float[Array, " count"]:
        coefficients = self.basis.coefficients(_at_nodes(function, self.topology))
        return self.topology.checked(coefficients, function.mesh)


def _at_nodes(function: Sampled, topology: Topology) -> Float[Array, "channels nodes"]:
    return with_length(function.values.reshape(-1, function.mesh.size), topology.size)


def _mean_weights(functions: Functions, size: int) -> Floats:
    """Each node's mean quadrature weight."""
    return np.asarray(np.atleast_2d(functions.mesh.weights)[:, :size].mean(axis=0, dtype=float))
