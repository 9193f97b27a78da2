"""Ridge regression that chooses its own penalty. One SVD serves for all the penalties."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import final

import numpy as np

from banach.geometry import Floats

#: The penalties to try, as shares of the features' largest variance.
_PENALTIES = 10.0 ** np.arange(2, -24.1, -0.5)


@final
@dataclass(frozen=True)
class Solution:
    """The fit targets ≈ (features − centre) @ weights + intercept.

    Attributes:
        centre: Of shape (feature,).
        weights: Of shape (feature, target).
        intercept: Of shape (target,).
        risk: The expected squared error on a new sample.
    """

    centre: Floats
    weights: Floats
    intercept: Floats
    risk: float


def solve_ridge(
    features: Floats,
    targets: Floats,
    *,
    penalty: float | None,
    rounding: float,
    whitening: Floats | None = None,
) -> Solution:
    """Fit a ridge regression, and estimate its risk by leaving out each sample in turn.

    Args:
        features: Of shape (sample, feature).
        targets: Of shape (sample, target).
        penalty: As a share of the features' largest variance. With None, the one of least risk.
        rounding: The error with which each feature will be computed later. Large weights amplify
            it, so it is part of the risk.
        whitening: Of shape (feature, direction). If it is given, the penalty applies to the
            weights of `features @ whitening`.
    """
    samples = len(targets)
    centre, intercept = features.mean(axis=0), targets.mean(axis=0)
    centred, targets = features - centre, targets - intercept
    if whitening is not None:
        centred = centred @ whitening
    # Whitening amplifies what rounding left of the mean, which would pass for a direction.
    left, singular, right = _truncated_svd(centred - centred.mean(axis=0), whitening)
    projected = left.T @ targets
    left_squared = left**2

    # What no penalty can fit is kept apart, so that it does not cancel in a nearly exact fit.
    interpolates = len(singular) >= samples - 1
    if interpolates:
        least_residuals, least_freedom = np.zeros_like(targets), np.zeros(samples)
    else:
        least_residuals = targets - left @ projected
        least_freedom = 1 - 1 / samples - left_squared.sum(axis=1)

    def solve(relative_penalty: float) -> Solution:
        unfitted, weights = _damped(singular, right, projected, relative_penalty)
        residuals = least_residuals + left @ (unfitted[:, None] * projected)
        freedom = least_freedom + left_squared @ unfitted  # one minus each sample's leverage
        if not interpolates and freedom.min() < 1e-12:  # then the estimate is itself rounding
            return Solution(centre, weights, intercept, np.inf)
        left_out = residuals / np.maximum(freedom, 1e-300)[:, None]
        risk = np.sum(left_out**2) / samples + rounding**2 * np.sum(weights**2)
        return Solution(centre, weights, intercept, float(risk))

    return _least_risk(solve, penalty)


def solve_ridge_in_chunks(
    chunks: Callable[[], Iterator[tuple[Floats, Floats]]],
    *,
    penalty: float | None,
    rounding: float,
    whitening: Floats,
) -> Solution:
    """`solve_ridge` for many more samples than features, with one chunk in memory at a time.

    A QR factorisation, updated with each chunk, reduces the samples to one square matrix. The risk
    is estimated by generalised cross-validation, which gives each sample the mean leverage.

    Args:
        chunks: Gives the features and targets of some samples at a time. It is called twice.
        penalty: As for `solve_ridge`.
        rounding: As for `solve_ridge`.
        whitening: As for `solve_ridge`.
    """
    sums = [(len(targets), features.sum(0), targets.sum(0)) for features, targets in chunks()]
    samples, feature_sums, target_sums = (np.sum(each, axis=0) for each in zip(*sums, strict=True))
    centre, intercept = feature_sums / samples, target_sums / samples

    triangle = np.zeros((0, whitening.shape[1]))
    rotated = np.zeros((0, len(intercept)))
    least_squared_error = 0.0
    for features, targets in chunks():
        rotation, triangle = np.linalg.qr(np.vstack([triangle, (features - centre) @ whitening]))
        stacked = np.vstack([rotated, targets - intercept])
        rotated = rotation.T @ stacked
        least_squared_error += np.sum((stacked - rotation @ rotated) ** 2)
    left, singular, right = _truncated_svd(triangle, whitening)
    projected = left.T @ rotated
    least_squared_error += np.sum((rotated - left @ projected) ** 2)

    def solve(relative_penalty: float) -> Solution:
        unfitted, weights = _damped(singular, right, projected, relative_penalty)
        squared_error = least_squared_error + np.sum((unfitted[:, None] * projected) ** 2)
        mean_leverage = (1 + np.sum(1 - unfitted)) / samples
        left_out = squared_error / samples / (1 - mean_leverage) ** 2
        risk = left_out + rounding**2 * np.sum(weights**2)
        return Solution(centre, weights, intercept, float(risk))

    return _least_risk(solve, penalty)


def _truncated_svd(matrix: Floats, whitening: Floats | None) -> tuple[Floats, Floats, Floats]:
    """U, the singular values and V, with V's columns in terms of the features before whitening."""
    left, singular, right_rows = np.linalg.svd(matrix, full_matrices=False)
    right = right_rows.T if whitening is None else whitening @ right_rows.T
    # Centring leaves a direction of pure rounding, which must never be fitted.
    kept = singular > 1e-14 * singular[0]
    return left[:, kept], singular[kept], right[:, kept]


def _damped(
    singular: Floats, right: Floats, projected: Floats, relative_penalty: float
) -> tuple[Floats, Floats]:
    """The share of each singular direction that a penalty leaves unfitted, and the weights."""
    damping = relative_penalty * singular[:1] ** 2
    unfitted = damping / (singular**2 + damping)
    weights = right @ ((singular / (singular**2 + damping))[:, None] * projected)
    return unfitted, weights


def _least_risk(solve: Callable[[float], Solution], penalty: float | None) -> Solution:
    if penalty is not None:
        return solve(penalty)
    return min(map(solve, _PENALTIES), key=lambda solution: solution.risk)
