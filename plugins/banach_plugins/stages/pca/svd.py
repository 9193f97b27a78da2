"""Singular values and right singular vectors of a matrix whose rows come in chunks."""

from collections.abc import Callable, Iterator

import numpy as np

from banach.geometry import Floats

Rows = Callable[[], Iterator[Floats]]

_OVERSAMPLING = 16
_POWER_PASSES = 2


def at_once(rows: Rows) -> tuple[Floats, Floats]:
    _, singular, directions = np.linalg.svd(np.concatenate(list(rows())), full_matrices=False)
    return singular, directions


def in_passes(rows: Rows, count: int) -> tuple[Floats, Floats]:
    """The leading `count`, by subspace iteration from a random start (Halko et al., 2011)."""
    width = next(rows()).shape[1]
    basis = np.random.default_rng(0).standard_normal((width, min(count + _OVERSAMPLING, width)))
    for _ in range(_POWER_PASSES):
        basis = np.linalg.qr(sum(chunk.T @ (chunk @ basis) for chunk in rows()))[0]
    singular, within = at_once(lambda: (chunk @ basis for chunk in rows()))
    return singular, within @ basis.T
