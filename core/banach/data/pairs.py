"""Inputs with their outputs, and how they are split without a leak."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from banach.data.functions import Functions
from banach.data.streams import Selection


@final
@dataclass(frozen=True)
class Pairs:
    """Inputs, and the outputs that the operator gives for them."""

    inputs: Functions
    outputs: Functions
    _: KW_ONLY
    #: A label for each pair. Pairs that share one, such as a trajectory's, are never parted.
    groups: NDArray[Any] | None = None
    #: Whether the labels count time steps. The latest are then the ones held out.
    in_time: bool = False

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, samples: Selection) -> "Pairs":
        groups = None if self.groups is None else self.groups[samples]
        return Pairs(
            self.inputs[samples], self.outputs[samples], groups=groups, in_time=self.in_time
        )

    def loaded(self) -> "Pairs":
        return replace(self, inputs=self.inputs.loaded(), outputs=self.outputs.loaded())

    def drawn(self, count: int, seed: Sequence[int] | int) -> "Pairs":
        """Up to `count` pairs at random. They include those of every smaller count."""
        return self[np.sort(np.random.default_rng(seed).permutation(len(self))[:count])]

    def sample(self, most: int, values: int) -> "Pairs":
        """Up to `most` pairs at random, in memory, and fewer if they hold more than `values`."""
        each = sum(math.prod(side.values.shape[1:]) for side in (self.inputs, self.outputs))
        return self.drawn(min(most, max(values // each, 10)), seed=0).loaded()

    def split(self, fraction: float, *, seed: int) -> "tuple[Pairs, Pairs]":
        """The pairs kept and a random `fraction` held out. Copies of a pair stay together."""
        if len(self) == 0:
            return self, self
        labels = self._identities() if self.groups is None else self.groups
        _, first, group = np.unique(labels, return_index=True, return_inverse=True)
        count = max(round(fraction * len(first)), int(fraction > 0))
        count = max(0, min(count, len(first) - 1 - self.in_time))
        if self.in_time and count:
            # One step is dropped, so that no state is on both sides.
            return self[group < len(first) - count - 1], self[group >= len(first) - count]
        # Drawn by position in the set, so that a change of units does not change the split.
        held = np.isin(group, np.random.default_rng(seed).permutation(np.argsort(first))[:count])
        return self[~held], self[held]

    def _identities(self) -> NDArray[Any]:
        """A number for each pair, which only its copies share."""
        columns = [self.fingerprints]
        for side in (self.inputs, self.outputs):
            # A fingerprint has single precision, which may be too coarse for a large offset.
            greatest = side.summary.greatest.astype(float)
            size = side.summary.largest.max(axis=0, initial=0)
            is_coarse = (np.ptp(greatest, axis=0) < 1e-3 * size) | (size < 1e-30) | (size > 1e30)
            columns += list(np.ascontiguousarray(greatest.T[is_coarse]).view(np.uint64))
        return np.unique(np.stack(columns, axis=1), axis=0, return_inverse=True)[1].ravel()

    @property
    def fingerprints(self) -> NDArray[np.uint64]:
        """A hash of each pair."""
        return np.asarray(3 * self.inputs.summary.digest + self.outputs.summary.digest, np.uint64)
