"""The singular values and right singular vectors of a matrix whose rows come in chunks."""

from collections.abc import Callable, Iterator

import numpy as np

from banach.geometry import Floats

#: Gives the matrix, a few rows at a time. It may be called several times.
Rows = Callable[[], Iterator[Floats]]

#: A matrix with more entries than this is factorised in passes.
_MOST_AT_ONCE = 2**26
_OVERSAMPLING = 16
_POWER_PASSES = 2
#: A factorisation holds about five arrays in double precision that are as large as its input.
_BYTES_PER_VALUE = 5 * 8


def fits_at_once(rows: int, columns: int, count: int) -> bool:
    """Whether to use `svd_at_once` to find `count` vectors: passes would save too little memory."""
    return rows * columns <= max(_MOST_AT_ONCE, _values_in_passes(rows, columns, count))


def memory_needed(rows: int, columns: int, count: int) -> int:
    """About how many bytes it takes to find and hold `count` vectors."""
    if fits_at_once(rows, columns, count):
        return _BYTES_PER_VALUE * rows * columns + 8 * count * columns
    return _BYTES_PER_VALUE * _values_in_passes(rows, columns, count)


def svd_at_once(rows: Rows) -> tuple[Floats, Floats]:
    """The singular values, falling, and the right singular vectors as rows."""
    _, singular, directions = np.linalg.svd(np.concatenate(list(rows())), full_matrices=False)
    return singular, directions


def svd_in_passes(rows: Rows, count: int) -> tuple[Floats, Floats]:
    """At least the leading `count` of `svd_at_once`, without the whole matrix in memory.

    The method is subspace iteration from a random start (Halko et al., 2011).
    """
    columns = next(rows()).shape[1]
    shape = (columns, min(count + _OVERSAMPLING, columns))
    basis = np.random.default_rng(0).standard_normal(shape)
    for _ in range(_POWER_PASSES):
        basis = np.linalg.qr(sum(chunk.T @ (chunk @ basis) for chunk in rows()))[0]
    singular, in_basis = svd_at_once(lambda: (chunk @ basis for chunk in rows()))
    return singular, in_basis @ basis.T


def _values_in_passes(rows: int, columns: int, count: int) -> int:
    return (rows + columns) * (count + _OVERSAMPLING)
