"""Finds where each run ends, in files of different lengths or in arrays padded with NaN."""

from collections.abc import Sequence

import numpy as np

from banach.data.functions import Functions
from banach.errors import BanachError
from banach.io.arranging import Arranged
from banach.io.cases import Indices


def without_padding(
    frames: Functions,
    arrays: Sequence[Arranged],
    rows: Sequence[Indices | None],
    counts: tuple[int, ...],
) -> tuple[Functions, Indices]:
    """The frames less those after each run's end, and each run's length.

    Args:
        frames: Those of all runs, with as many for each.
        arrays: What they are read from.
        rows: For each array, where it has each run, unless it has them in order.
        counts: The number of runs, and the frames of each.
    """
    runs, longest = counts
    stored = np.array([_lengths(array, kept) for array, kept in zip(arrays, rows, strict=True)])
    (unequal,) = np.nonzero(np.ptp(stored, axis=0))
    if len(unequal):
        raise BanachError(
            f"the arrays that are joined have {stored[:, unequal[0]].tolist()} frames of run "
            f"{unequal[0]}, counting from 0",
            hint="give all of them the same times",
        )

    def is_empty(row: int) -> bool:
        return bool(np.isnan(np.asarray(frames.values[row : row + 1])).all())

    lengths = stored[0]
    for run in range(runs):
        while lengths[run] > 1 and is_empty(run * longest + lengths[run] - 1):
            lengths[run] -= 1
    is_kept = (np.arange(longest) < lengths[:, None]).ravel()
    return (frames if is_kept.all() else frames[is_kept]), lengths


def _lengths(array: Arranged, rows: Indices | None) -> Indices:
    samples, times = np.array([view.shape[:2] for view in array.joined.views]).T
    lengths = np.repeat(times, samples)
    return lengths if rows is None else lengths[rows]
