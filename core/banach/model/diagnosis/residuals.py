"""An operator's errors on some pairs, field by field, in a measure that no unit changes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, final

import numpy as np
from numpy.typing import NDArray

from banach.data.functions import Functions
from banach.data.metrics import field_errors, field_norms, squared_errors_of_mean
from banach.data.pairs import Pairs
from banach.geometry.grids import Floats
from banach.model.scoring import residuals_on
from banach.operator.operator import Operator
from banach.spaces.types import Field

#: A field that is this close to the training mean, as a share of its size, does not vary.
_CONSTANT = 1e-12


@final
@dataclass(frozen=True)
class Residuals:
    """Prediction less truth, for pairs that are in memory.

    Sizes are given as ratios to the error of always answering with the mean training output:
    Σ‖residual‖ / Σ‖mean − truth‖ for each field, with sums over samples.

    Attributes:
        pairs: The inputs and the true outputs.
        functions: The residuals, on the outputs' mesh.
        space: The outputs' space, which says which channels make one field.
        mean_output: The mean training output.
    """

    pairs: Pairs
    functions: Functions
    space: Field
    mean_output: Functions

    @classmethod
    def of(cls, operator: Operator, pairs: Pairs, mean_output: Functions) -> Self:
        """Apply `operator` to the inputs of `pairs`."""
        values = np.concatenate([chunk.values for chunk in residuals_on(operator, pairs)])
        return cls(pairs, pairs.outputs.with_values(values), operator.output, mean_output)

    def with_values(self, values: Floats) -> Self:
        """Other residuals for the same pairs."""
        return replace(self, functions=self.functions.with_values(values))

    def first(self, count: int) -> Self:
        """The residuals of the first `count` pairs."""
        return replace(self, pairs=self.pairs[:count], functions=self.functions[:count])

    @property
    def norms(self) -> Floats:
        """‖residual‖, of shape (sample, field)."""
        return field_norms(self.functions.summary.mean_square, self.space)

    @property
    def sizes(self) -> Floats:
        """‖truth‖, of shape (sample, field)."""
        return field_norms(self.pairs.outputs.summary.mean_square, self.space)

    @cached_property
    def variations(self) -> Floats:
        """‖mean − truth‖, of shape (sample, field)."""
        return field_norms(squared_errors_of_mean(self.mean_output, self.pairs.outputs), self.space)

    @property
    def varies(self) -> NDArray[np.bool_]:
        """Whether each field has anything to learn."""
        return np.asarray(self.variations.sum(axis=0) > _CONSTANT * self.sizes.sum(axis=0))

    @property
    def ratios(self) -> Floats:
        """Each field's error, as a ratio to the mean's."""
        return self.as_ratios(self.norms)

    @property
    def relative_errors(self) -> Floats:
        """Each field's mean relative L² error."""
        squares = self.functions.summary.mean_square
        return np.asarray(field_errors(squares, self.pairs.outputs, self.space).mean(axis=0))

    def as_ratios(self, norms: Floats) -> Floats:
        """From norms of shape (sample, field) to ratios of shape (field,).

        A field that does not vary is measured against its own size.
        """
        totals = np.where(self.varies, self.variations.sum(axis=0), self.sizes.sum(axis=0))
        return np.asarray(norms.sum(axis=0) / np.where(totals > 0, totals, 1))

    def combined_ratio(self, ratios: Floats) -> float:
        """The mean of `ratios` over the fields that vary, as in a score's `ratio_to_mean`."""
        return float(ratios[self.varies].mean() if self.varies.any() else ratios.mean())

    def combined_relative_error(self, ratios: Floats) -> float:
        """The relative L² error of a part of these residuals, from its `ratios`.

        It is the mean over fields, as a score's `relative_l2` is.
        """
        shares = ratios / np.where(self.ratios > 0, self.ratios, np.inf)
        return float(np.mean(shares * self.relative_errors))
