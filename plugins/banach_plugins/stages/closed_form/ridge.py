"""Ridge regression that scores every penalty by leave-one-out error, from one SVD."""

from dataclasses import dataclass
from typing import final

import numpy as np

from banach.geometry import Floats

_PENALTIES = 10.0 ** np.arange(2, -24.1, -0.5)


@final
@dataclass(frozen=True)
class Solution:
    """targets ≈ (features - centre) @ weights + intercept."""

    centre: Floats
    weights: Floats
    intercept: Floats
    #: The expected squared error on a new sample.
    risk: float


def solve_ridge(
    features: Floats,
    targets: Floats,
    *,
    penalty: float | None,
    rounding: float,
    whitening: Floats | None = None,
) -> Solution:
    """Fit with the given relative `penalty`, or else the one of least risk.

    The penalty applies to the weights of `features @ whitening`. Each feature will be computed
    with an error of about `rounding`, which large weights amplify, so the risk counts it.
    """
    centre, intercept = features.mean(axis=0), targets.mean(axis=0)
    centred, targets = features - centre, targets - intercept
    centred = centred if whitening is None else centred @ whitening
    # Whitening amplifies what rounding left of the mean, which would pass for a direction.
    left, singular, right = np.linalg.svd(centred - centred.mean(axis=0), full_matrices=False)
    right = right.T if whitening is None else whitening @ right.T
    # Centring leaves a direction of pure rounding, which must never be fitted.
    kept = singular > 1e-14 * singular[0]
    left, singular, right = left[:, kept], singular[kept], right[:, kept]
    projected = left.T @ targets
    # What no penalty can fit. Kept apart, it does not cancel when the fit is nearly exact.
    interpolates = len(singular) >= len(targets) - 1
    outside = 0.0 if interpolates else targets - left @ projected
    slack = 0.0 if interpolates else 1 - 1 / len(left) - np.sum(left**2, axis=1)

    def solve(relative_penalty: float) -> Solution:
        damping = relative_penalty * singular[:1] ** 2
        unfitted = damping / (singular**2 + damping)
        residuals = outside + left @ (unfitted[:, None] * projected)
        freedom = slack + left**2 @ unfitted  # one less each sample's leverage
        left_out = residuals / np.maximum(freedom, 1e-300)[:, None]
        weights = right @ ((singular / (singular**2 + damping))[:, None] * projected)
        if not interpolates and freedom.min() < 1e-12:  # then the estimate is itself rounding
            return Solution(centre, weights, intercept, np.inf)
        risk = np.sum(left_out**2) / len(targets) + rounding**2 * np.sum(weights**2)
        return Solution(centre, weights, intercept, float(risk))

    return min(map(solve, [penalty] if penalty else _PENALTIES), key=lambda found: found.risk)
