"""The relative L² error by which every operator is scored."""

import numpy as np

from banach.data.pairs import Functions
from banach.numerics.meshes import Floats

#: A target this much smaller than the rest is zero, up to rounding.
NEGLIGIBLE = 1e-7


def typical_norm(functions: Functions) -> float:
    """The mean norm, or 1 if every function is zero."""
    return float(functions.norms.mean()) or 1.0


def relative_errors(predicted: Floats, truth: Functions) -> Floats:
    """Each sample's ‖predicted − truth‖ / ‖truth‖. A zero target is given the typical norm."""
    typical = typical_norm(truth)
    scales = np.where(truth.norms > NEGLIGIBLE * typical, truth.norms, typical)
    return Functions(predicted - truth.values, truth.grid).norms / scales
