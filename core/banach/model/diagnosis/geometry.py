"""How many directions a set of functions fills: along its own surface, and in a flat space."""

from dataclasses import dataclass
from typing import Self, final

import numpy as np
from scipy.spatial.distance import pdist, squareform

from banach.data.functions import Functions
from banach.geometry.grids import Floats

_NEIGHBOURS = 12
_LEAST_SAMPLES = 4 * _NEIGHBOURS
_MOST_VALUES = 64
#: Below this share of the first, a singular value is single precision's rounding.
_ROUNDING = 1e-6


def as_rows(functions: Functions) -> Floats:
    """One row for each function, so that distances between rows are those of L²."""
    whole = functions.loaded().complete()
    return np.asarray(whole.values * np.sqrt(whole.mesh.weights), float).reshape(len(whole), -1)


def channel_scales(functions: Functions) -> Floats:
    """Each channel's deviation, or 1 if it is constant, shaped to divide one function's values."""
    deviations = functions.channel_moments()[1]
    return np.where(deviations > 0, deviations, 1).reshape(-1, *[1] * len(functions.mesh.shape))


def standardised_rows(functions: Functions) -> Floats:
    """`as_rows`, with each channel at mean 0 and deviation 1, so that its unit does not matter."""
    functions = functions.loaded()
    scales = channel_scales(functions)
    means = functions.channel_moments()[0].reshape(scales.shape)
    return as_rows(functions.with_values((functions.values - means) / scales))


def condensed(rows: Floats) -> Floats:
    """Centred rows with the same distances, in no more columns than there are rows."""
    centred = rows - rows.mean(axis=0)
    if centred.shape[1] <= len(centred):
        return np.asarray(centred)
    variances, directions = np.linalg.eigh(centred @ centred.T)
    return np.asarray(directions * np.sqrt(np.maximum(variances, 0)))


def intrinsic_dimension(rows: Floats) -> float | None:
    """From the angles between chords among each point's neighbours: their mean cos² is 1 / d.

    Estimates from distances fall well short in eight dimensions, where most points are near an
    edge. Angles do not. Directions thinner than the gaps between samples are not counted.
    """
    # In their own order, which unlike a sorted one does not depend on a channel's sign.
    points = condensed(rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])])
    if len(points) < _LEAST_SAMPLES:
        return None
    nearest = np.argsort(squareform(pdist(points)), axis=1)[:, :_NEIGHBOURS]
    # Chords that share an end, or a rank, would be correlated.
    ends = points[np.random.default_rng(0).permuted(nearest, axis=1)]
    chords = ends[:, ::2] - ends[:, 1::2]
    chords /= np.linalg.norm(chords, axis=-1, keepdims=True) + np.finfo(float).tiny
    first, second = np.triu_indices(_NEIGHBOURS // 2, 1)
    return float(1 / np.mean((chords @ chords.mT)[:, first, second] ** 2))


@final
@dataclass(frozen=True)
class Spectrum:
    """The singular values of a set of functions about their mean.

    Attributes:
        values: The leading ones, as shares of the first.
        decay: The s of the power law j^−s that fits them best, if there are enough.
        components: How many components leave 1% of the deviation from the mean.
    """

    values: list[float]
    decay: float | None
    components: int

    @classmethod
    def of(cls, rows: Floats) -> Self:
        """The spectrum of an array of shape (sample, value)."""
        singular = np.linalg.svd(condensed(rows), compute_uv=False)
        singular = singular[singular > _ROUNDING * singular[0]] / (singular[0] or 1)
        # The last values of a small set fall because it is small.
        shown = singular[: min(_MOST_VALUES, len(rows) // 2)]
        ranks = np.log(np.arange(1, len(shown) + 1))
        decay = -float(np.polyfit(ranks, np.log(shown), 1)[0]) if len(shown) > 3 else None
        left = np.cumsum(singular[::-1] ** 2)
        return cls(shown.tolist(), decay, int(np.sum(left > 0.01**2 * np.sum(singular**2))))
