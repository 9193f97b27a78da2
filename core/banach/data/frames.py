"""Values over time for several runs of unequal length, in memory or on disk."""

from dataclasses import dataclass, replace
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from banach.data.streams import Selection, Stream

Indices = NDArray[np.int_]


@final
@dataclass(frozen=True)
class Frames:
    """The frames of some runs. Selecting runs, or parts of them, copies no values.

    Attributes:
        values: An array or a `Stream`, whose first axis counts frames. Those of a run follow one
            another.
        first: For each run, the row of its first frame.
        lengths: For each run, its number of frames.
    """

    values: Any
    first: Indices
    lengths: Indices

    @classmethod
    def packed(cls, values: Any, lengths: Any) -> Self:
        """Runs of these `lengths`, each of which begins where the one before it ends."""
        lengths = np.asarray(lengths, int)
        return cls(values, np.cumsum(lengths) - lengths, lengths)

    @classmethod
    def stacked(cls, values: NDArray[Any]) -> Self:
        """Runs of one length, from an array of shape (run, frame, ...)."""
        runs, frames, *shape = values.shape
        return cls.packed(values.reshape(runs * frames, *shape), np.full(runs, frames))

    @property
    def is_streamed(self) -> bool:
        return isinstance(self.values, Stream)

    def __getitem__(self, runs: Selection) -> "Frames":
        return replace(self, first=self.first[runs], lengths=self.lengths[runs])

    def cut(self, skipped: Indices, lengths: Indices) -> "Frames":
        """Of each run, so many frames after those that are `skipped`."""
        return replace(self, first=self.first + skipped, lengths=lengths)

    def read(self, frames: Any) -> NDArray[Any]:
        """The values at some frames of each run. Past its end, a run repeats its last frame.

        Args:
            frames: Counted from each run's start, of shape (frame,) or (run, frame).

        Returns:
            An array of shape (run, frame, ...).
        """
        return self.at(self.first[:, None] + np.minimum(frames, self.lengths[:, None] - 1))

    def loaded(self) -> "Frames":
        """In memory and `packed`, without the frames that belong to none of the runs."""
        packed = Frames.packed(self.values, self.lengths)
        rows = np.arange(self.lengths.sum()) + np.repeat(self.first - packed.first, self.lengths)
        return replace(packed, values=self.at(rows))

    def at(self, rows: Indices) -> NDArray[Any]:
        """The values in some rows, which may be an array of any shape."""
        if not self.is_streamed:
            return np.asarray(self.values[rows])
        # Each frame is read once, and frames that follow one another take one read.
        distinct, places = np.unique(rows, return_inverse=True)
        stretches = np.split(distinct, np.flatnonzero(np.diff(distinct) > 1) + 1)
        values = np.concatenate([np.asarray(self.values[stretch]) for stretch in stretches])
        return values[places.reshape(rows.shape)]
