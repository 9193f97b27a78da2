"""What an engineer reads off a field: its peak and its integral, true and predicted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self, final

import numpy as np

from banach.data.functions import Functions
from banach.data.metrics import relative
from banach.geometry.grids import Floats
from banach.spaces.types import Field


@final
@dataclass(frozen=True)
class Figures:
    """Figures of some pairs. Each array has the shape (sample, field).

    The magnitude |u| of a vector or a tensor is the root of the sum of its squared components.

    Attributes:
        true_peak: max |u|.
        predicted_peak: The same for the prediction.
        true_integral: ∫u over the shape or, for a vector or a tensor, |∫u|.
        predicted_integral: The same for the prediction.
        integral_gap: |∫(predicted − u)|.
        total: ∫|u|, which the gap is measured against, since ∫u may be zero.
        node_gap: The root of Σ|predicted − u|² over the nodes, with no weights.
        node_norm: The root of Σ|u|² over the nodes.
    """

    true_peak: Floats
    predicted_peak: Floats
    true_integral: Floats
    predicted_integral: Floats
    integral_gap: Floats
    total: Floats
    node_gap: Floats
    node_norm: Floats

    @classmethod
    def of(cls, truth: Functions, residuals: Functions, space: Field) -> Self:
        """From true functions in memory, and the predictions less those."""
        shape = (len(truth), space.channels, truth.mesh.size)
        weights = truth.mesh.weights.reshape(-1, 1, truth.mesh.size)
        true = np.asarray(truth.values, float).reshape(shape)
        is_known = ~np.isnan(true) & (weights > 0)
        true = np.where(is_known, true, 0)
        gap = np.where(is_known, np.asarray(residuals.values, float).reshape(shape), 0)
        weights = weights * _measures(truth)[:, None, None]

        def magnitudes(values: Floats) -> Floats:
            parts = [values[:, list(each.channels)] for each in space.quantities]
            return np.stack([np.linalg.norm(part, axis=1) for part in parts], axis=1)

        def integrals(values: Floats) -> Floats:
            by_channel = np.vecdot(values, weights)
            firsts = by_channel[:, [each.channels[0] for each in space.quantities]]
            is_scalar = [len(each.channels) == 1 for each in space.quantities]
            return np.where(is_scalar, firsts, magnitudes(by_channel))

        sizes = magnitudes(true)
        return cls(
            true_peak=sizes.max(axis=-1),
            predicted_peak=magnitudes(true + gap).max(axis=-1),
            true_integral=integrals(true),
            predicted_integral=integrals(true + gap),
            integral_gap=np.abs(integrals(gap)),
            total=np.vecdot(sizes, weights),
            node_gap=np.linalg.norm(magnitudes(gap), axis=-1),
            node_norm=np.linalg.norm(sizes, axis=-1),
        )

    @classmethod
    def joined(cls, chunks: Sequence[Self]) -> Self:
        return cls(
            *(np.concatenate([getattr(c, each.name) for c in chunks]) for each in fields(cls))
        )

    @property
    def peak_errors(self) -> Floats:
        return relative(np.abs(self.predicted_peak - self.true_peak), self.true_peak)

    @property
    def integral_errors(self) -> Floats:
        return relative(self.integral_gap, self.total)

    @property
    def node_errors(self) -> Floats:
        return relative(self.node_gap, self.node_norm)


def _measures(functions: Functions) -> Floats:
    """The length, area or volume of each sample's mesh or, if it has no cells, of the domain."""
    if functions.cells is not None:
        return np.array([mesh.weights("cell").sum() for mesh in functions.cells])
    return np.full(len(functions), math.prod(axis.length for axis in functions.mesh.domain.axes))
