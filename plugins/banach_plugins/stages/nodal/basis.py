"""Principal components of arrays whose last axis counts the nodes of one topology."""

from collections.abc import Callable, Iterator
from typing import Self, final

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach import Fitted
from banach.geometry import Floats
from banach_plugins.stages.pca.svd import fits_at_once, svd_at_once, svd_in_passes

#: Gives arrays of shape (sample, row, node), a few samples at a time. It may be called again.
Samples = Callable[[], Iterator[Floats]]

#: A component whose standard deviation is below this is rounding, and is left at zero.
_NEGLIGIBLE = 1e-13


@final
class NodalBasis(eqx.Module):
    """The principal components of arrays of shape (row, node). A row is a coordinate or a channel.

    Attributes:
        mean: The mean array.
        analysis: Of shape (component, row, node). Its products with an array less the mean are
            the coefficients, of which the first has unit variance.
        synthesis: Of the same shape. The coefficients times these give the array less the mean.
    """

    mean: Fitted
    analysis: Fitted
    synthesis: Fitted

    @classmethod
    def empty(cls, count: int, rows: int, nodes: int) -> Self:
        """A basis of `count` components, which are zero until it is fitted."""
        shape = (count, rows, nodes)
        return cls(Fitted(jnp.zeros(shape[1:])), Fitted(jnp.zeros(shape)), Fitted(jnp.zeros(shape)))

    def fit(self, samples: Samples, weights: Floats, coordinates: int) -> "NodalBasis":
        """The basis of some arrays, with as many components as this one has.

        Args:
            samples: The arrays.
            weights: Each node's weight in the inner product, of shape (node,).
            coordinates: How many of the first rows are coordinates, which share one scale.
        """
        count = len(self.analysis.value)
        size = sum(len(chunk) for chunk in samples())
        mean = np.asarray(sum(chunk.sum(axis=0, dtype=float) for chunk in samples())) / size
        deviation = _deviations(samples, mean, weights, coordinates)[:, None]
        # A row that is the same in all samples says nothing, and becomes zero.
        scaling = np.sqrt(weights) / np.where(deviation > 0, deviation, np.inf)

        def rows() -> Iterator[Floats]:
            for chunk in samples():
                yield ((chunk - mean) * scaling).reshape(len(chunk), -1)

        if fits_at_once(size, mean.size, count):
            singular, directions = svd_at_once(rows)
        else:
            singular, directions = svd_in_passes(rows, count)
        spreads = singular / size**0.5
        rank = min(count, int(np.sum(spreads > _NEGLIGIBLE)))
        components = np.zeros((count, *mean.shape))
        components[:rank] = directions[:rank].reshape(rank, *mean.shape)
        scale = spreads[0] if rank else 1.0
        return NodalBasis(
            mean=Fitted(mean),
            analysis=Fitted(components * scaling / scale),
            synthesis=Fitted(components * scale * deviation / np.sqrt(weights)),
        )

    def coefficients(self, array: Float[Array, "rows nodes"]) -> Float[Array, " count"]:
        """The coefficients of the nearest array that the basis can give."""
        return jnp.tensordot(self.analysis.value, array - self.mean.value, 2)

    def array(self, coefficients: Float[Array, " count"]) -> Float[Array, "rows nodes"]:
        """The array with these coefficients."""
        return self.mean.value + jnp.tensordot(coefficients, self.synthesis.value, 1)


def _deviations(samples: Samples, mean: Floats, weights: Floats, coordinates: int) -> Floats:
    """How much each row varies between samples. It is exactly zero where that is rounding."""
    squares = np.concatenate([(chunk - mean) ** 2 @ weights for chunk in samples()])
    variances = squares.mean(axis=0)
    epsilon = np.finfo(np.result_type(next(samples()).dtype, np.float32)).eps
    rounding = max(2 * float(epsilon), 1e-14) ** 2 * (mean**2 @ weights)
    variances = np.where(variances > rounding, variances, 0)
    variances[:coordinates] = variances[:coordinates].sum()
    return np.asarray(np.sqrt(variances))
