"""Inputs with their outputs, and how they are split without a leak."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from banach.data.functions import Functions
from banach.data.streams import Selection
from banach.data.trajectories import Trajectories, Windows

#: The inputs of steps repeat frames. Past this many values, they are put together on demand.
_MOST_STACKED_VALUES = 2**26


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
    #: If the pairs are steps in time, where each one is in its run.
    steps: Windows | None = None

    @classmethod
    def of(cls, trajectories: Trajectories, *, in_time: bool = False) -> "Pairs":
        """Every step of some runs. A split holds out whole runs or, `in_time`, the latest steps."""
        steps = trajectories.windows(1)
        inputs = steps.inputs()
        if not trajectories.is_streamed and math.prod(inputs.values.shape) <= _MOST_STACKED_VALUES:
            inputs = inputs.loaded()
        groups = steps.skipped if in_time else steps.runs
        return cls(inputs, steps.outputs(), groups=groups, in_time=in_time, steps=steps)

    @property
    def trajectories(self) -> Trajectories | None:
        """If the pairs are steps in time, the unbroken stretches of runs that they make up."""
        return None if self.steps is None else self.steps.joined()

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, samples: Selection) -> "Pairs":
        return replace(
            self,
            inputs=self.inputs[samples],
            outputs=self.outputs[samples],
            groups=None if self.groups is None else self.groups[samples],
            steps=None if self.steps is None else self.steps[samples],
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
        # So many steps are dropped that no state is on both sides.
        history = 1 if self.steps is None else self.steps.trajectories.history
        gap = history if self.in_time else 0
        count = max(0, min(count, len(first) - 1 - gap))
        if self.in_time and count:
            return self[group < len(first) - count - gap], self[group >= len(first) - count]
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
