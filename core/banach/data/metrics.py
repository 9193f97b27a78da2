"""The relative L² error by which every operator is scored."""

import numpy as np

from banach.data.functions import Functions
from banach.geometry.grids import Floats

#: A target this much smaller than the rest is zero, up to rounding.
NEGLIGIBLE = 1e-7


def typical_norm(functions: Functions) -> float:
    """The mean norm, or 1 if every function is zero."""
    return float(functions.norms.mean()) or 1.0


def relative_errors(predicted: Floats, truth: Functions) -> Floats:
    """Each sample's ‖predicted − truth‖ / ‖truth‖. A zero target is given the typical norm."""
    return relative(residuals(predicted, truth).norms, truth.norms)


def residuals(predicted: Floats, truth: Functions) -> Functions:
    # In masked functions NaN would pass for a missing value.
    predicted = np.nan_to_num(predicted, nan=np.inf, posinf=np.inf, neginf=-np.inf)
    return truth.with_values(predicted - np.asarray(truth.values))


def relative(errors: Floats, norms: Floats) -> Floats:
    typical = np.where(norms.any(axis=0), norms.mean(axis=0), 1)
    return np.asarray(errors / np.where(norms > NEGLIGIBLE * typical, norms, typical))
