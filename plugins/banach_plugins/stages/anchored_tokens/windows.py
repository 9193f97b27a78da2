"""Fixed Gaussian windows, through which the tokens see an input."""

from typing import Self, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray
from scipy.cluster.vq import kmeans2
from scipy.spatial import KDTree

from banach import Fitted

#: A window's standard deviation, as a share of the distance to the nearest other anchors.
_OVERLAP = 0.6
#: The anchors are the centres of clusters of at most this many of the training points.
_MOST_POINTS = 10_000


@final
class Windows(eqx.Module):
    """The Gaussians K_j(x) = exp(−|x − c_j|² / 2σ_j²), with x in fractions of the box.

    Attributes:
        anchors: The centres c, of shape (token, dimension).
        widths: The standard deviations σ, of shape (token, 1).
    """

    anchors: Fitted
    widths: Fitted

    @classmethod
    def random(cls, count: int, dimension: int, key: PRNGKeyArray) -> Self:
        """Windows anywhere in the box, to hold the place of fitted ones."""
        widths = jnp.full((count, 1), _OVERLAP * count ** (-1 / dimension))
        return cls(Fitted(jax.random.uniform(key, (count, dimension))), Fitted(widths))

    def covering(self, positions: Float[np.ndarray, "points dimension"]) -> "Windows":
        """As many windows, which lie closest together where the `positions` do.

        With too few different positions for that, the windows stay as they are.
        """
        count = len(self.anchors.value)
        rng = np.random.default_rng(0)
        drawn = rng.permutation(np.unique(positions, axis=0))[:_MOST_POINTS].astype(float)
        if len(drawn) < 2 * count:
            return self
        anchors = kmeans2(drawn, count, minit="++", seed=rng)[0]
        gaps = np.asarray(KDTree(anchors).query(anchors, k=[2, 3])[0])
        return Windows(Fitted(anchors), Fitted(_OVERLAP * gaps.mean(axis=1, keepdims=True)))

    def logarithms(
        self, positions: Float[Array, "dimension points"]
    ) -> Float[Array, "tokens points"]:
        """log K_j at each of the positions."""
        squares = sum(
            jnp.square(along - anchor[:, None])
            for along, anchor in zip(positions, self.anchors.value.T, strict=True)
        )
        return jnp.asarray(-0.5 * squares / jnp.square(self.widths.value))

    def moments(
        self,
        positions: Float[Array, "dimension points"],
        weights: Float[Array, " points"],
        values: Float[Array, "channels points"],
    ) -> Float[Array, "moments tokens"]:
        """∫ K_j f dx and ∫ K_j f (x − c_j) / σ_j dx, where f is 1 and each of the channels."""
        integrands = jnp.concatenate([weights[None], weights * values])
        products = [integrands, *(along * integrands for along in positions)]
        integrals = jnp.concatenate(products) @ jnp.exp(self.logarithms(positions)).T
        plain, *firsts = jnp.split(integrals, len(products))
        centred = [
            (first - anchor * plain) / self.widths.value.T
            for first, anchor in zip(firsts, self.anchors.value.T, strict=True)
        ]
        return jnp.concatenate([plain, *centred])
