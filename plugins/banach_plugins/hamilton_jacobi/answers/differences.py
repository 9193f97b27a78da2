"""The gradient of a solution whose method gives only values."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from banach import PointSet
from banach.geometry import Floats, Mesh
from banach.spaces import Domain
from banach_plugins.hamilton_jacobi.solution import Solution

#: The least and the greatest step of a difference, as shares of the box.
_STEPS = (1e-5, 2e-3)
#: A point is on a kink if its one-sided slopes differ by this share of the largest slope, and by
#: this many times as much as at a point nearby.
_KINK_SHARE, _KINK_RATIO = 0.1, 3.0
#: How far such a point is moved, in steps. No kink of a symmetric problem runs this way.
_ASIDE = np.array([4.0, 2.5, 1.2])


def differenced(solve: Callable[[Mesh], Solution], query: Mesh) -> Solution:
    """The solution on a query, with its gradient. On a kink, that is the gradient on one side."""
    solution = solve(query)
    domain = query.domain
    points = np.asarray(query.coordinates, float).reshape(domain.dimension, -1)
    size = np.abs(solution.values).max() or 1.0
    # This balances the error of the values against that of the differences.
    share = np.clip(np.cbrt(np.max(solution.error) / size) / 4, *_STEPS)
    steps = share * np.array([[axis.length] for axis in domain.axes])
    gradient, bends = _central(solve, domain, points, steps)
    (suspects,) = np.nonzero(bends > _KINK_SHARE * np.abs(gradient * steps).max())
    if len(suspects):
        aside = points[:, suspects] + _ASIDE[: domain.dimension, None] * steps
        gradient_aside, bends_aside = _central(solve, domain, aside, steps)
        # Near a smooth extremum, u bends just as much a little further on.
        on_kink = bends[suspects] > _KINK_RATIO * bends_aside
        gradient[:, suspects[on_kink]] = gradient_aside[:, on_kink]
    return replace(solution, gradient=gradient.reshape(domain.dimension, *query.shape))


def _central(
    solve: Callable[[Mesh], Solution], domain: Domain, points: Floats, steps: Floats
) -> tuple[Floats, Floats]:
    """Central differences of shape (axis, point), and each point's largest second difference."""
    centres = points.copy()
    for index, axis in enumerate(domain.axes):
        if not axis.periodic:
            centres[index] = centres[index].clip(
                axis.lower + steps[index], axis.upper - steps[index]
            )
    offsets = np.diag(steps[:, 0])
    offsets = np.hstack([offsets, -offsets, np.zeros_like(steps)])
    stencil = (centres[:, None] + offsets[..., None]).reshape(domain.dimension, -1)
    values = solve(PointSet.equally_weighted(domain, stencil)).values.reshape(offsets.shape[1], -1)
    ahead, behind = np.split(values[:-1] - values[-1], 2)
    rises, bends = (ahead - behind) / 2, np.abs(ahead + behind)
    return rises / steps, bends.max(axis=0)
