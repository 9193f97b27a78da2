"""The errors by which every operator is scored.

Each field of a space (see `Field.quantities`) has its own unit, so each is measured alone.
"""

import numpy as np

from banach.data.functions import Functions
from banach.geometry.grids import Floats
from banach.spaces.types import Field

#: A target this much smaller than the rest is zero, up to rounding.
NEGLIGIBLE = 1e-7
#: A field that is this close to the training mean, as a share of its size, does not vary.
_CONSTANT = 1e-12


def typical_norm(functions: Functions) -> float:
    """The mean norm, or 1 if every function is zero."""
    return float(functions.norms.mean()) or 1.0


def relative_errors(predicted: Floats, truth: Functions) -> Floats:
    """Each sample's ‖predicted − truth‖ / ‖truth‖, with all channels in one norm.

    For channels in unlike units, use `field_errors`.
    """
    return relative(residuals(predicted, truth).norms, truth.norms)


def residuals(predicted: Floats, truth: Functions) -> Functions:
    """The functions predicted − truth. They are infinite where a prediction is not finite."""
    # In masked functions NaN would pass for a missing value.
    predicted = np.nan_to_num(predicted, nan=np.inf, posinf=np.inf, neginf=-np.inf)
    return truth.with_values(predicted - np.asarray(truth.values))


def relative(errors: Floats, norms: Floats) -> Floats:
    """Divide `errors` by `norms`, both with samples first. A zero is given the typical norm."""
    typical = np.where(norms.any(axis=0), norms.mean(axis=0), 1)
    return np.asarray(errors / np.where(norms > NEGLIGIBLE * typical, norms, typical))


def squared_errors(predicted: Floats, truth: Functions) -> Floats:
    """‖predicted − truth‖², by the truth's quadrature weights and in double precision.

    Args:
        predicted: Of shape (sample, channel, *truth.mesh.shape).
        truth: The true outputs.

    Returns:
        An array of shape (sample, channel).
    """
    return residuals(predicted, truth).summary.mean_square


def squared_errors_of_mean(mean: Functions, truth: Functions) -> Floats:
    """`squared_errors` for always answering with `mean`, which is one function on any mesh."""
    squares = []
    for chunk in truth.chunks():
        repeated = mean[np.zeros(len(chunk), int)] if chunk.mesh.per_sample else mean
        squares.append(squared_errors(np.nan_to_num(repeated.on(chunk.mesh).values), chunk))
    return np.concatenate(squares)


def field_norms(squares: Floats, space: Field) -> Floats:
    """From squared norms of shape (sample, channel) to norms of shape (sample, field)."""
    totals = [squares[:, list(quantity.channels)].sum(axis=1) for quantity in space.quantities]
    return np.asarray(np.sqrt(np.stack(totals, axis=1)))


def field_errors(squares: Floats, truth: Functions, space: Field) -> Floats:
    """The relative L² error ‖predicted − truth‖ / ‖truth‖ of each field.

    Args:
        squares: What `squared_errors` gives, of shape (sample, channel).
        truth: The true outputs.
        space: Their space, which says which channels make one field.

    Returns:
        An array of shape (sample, field). A sample's error is the mean of its row.
    """
    return relative(field_norms(squares, space), field_norms(truth.summary.mean_square, space))


def ratio_to_mean(squares: Floats, truth: Functions, mean: Functions, space: Field) -> float:
    """A model's error over that of always answering with the mean training output.

    For each field it is Σ‖predicted − truth‖ / Σ‖mean − truth‖, with sums over samples, so no
    scale or offset of a field changes it. The result is the mean over fields. At 1, the model has
    learnt nothing. A field that equals the mean in every sample has nothing to learn, and is left
    out. If all are so, the ratio is 1.

    Args:
        squares: What `squared_errors` gives for the model, of shape (sample, channel).
        truth: The true outputs.
        mean: The mean training output.
        space: The outputs' space.
    """
    return ratio_of_errors(squares, squared_errors_of_mean(mean, truth), truth, space)


def ratio_of_errors(squares: Floats, baseline: Floats, truth: Functions, space: Field) -> float:
    """`ratio_to_mean`, where the `baseline`'s squared errors are already known."""
    errors = field_norms(squares, space).sum(axis=0)
    baseline_errors = field_norms(baseline, space).sum(axis=0)
    sizes = field_norms(truth.summary.mean_square, space).sum(axis=0)
    varies = baseline_errors > _CONSTANT * sizes
    if not varies.any():
        return 1.0
    return float(np.mean(errors[varies] / baseline_errors[varies]))
