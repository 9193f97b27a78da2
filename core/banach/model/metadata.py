"""All that a model knows beside its operator."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import numpy as np

from banach.data.functions import Functions
from banach.geometry.grids import Floats
from banach.io.storage import pack
from banach.model.history import Epoch
from banach.model.intervals import Intervals, Uncalibrated
from banach.model.named_arrays import mesh_to_arrays, prefixed
from banach.model.novelty import Trust
from banach.model.seen import Seen
from banach.spaces.stepping import Stepping
from banach.spec.model import Spec


@final
@dataclass(frozen=True, eq=False, repr=False)
class Metadata:
    """Where a model came from, and how far it can be trusted.

    It is compared by content, so two loads of one folder have the same tree structure.

    Attributes:
        spec: The resolved spec, whose spaces hold the training data's labels.
        mean_output: The mean training output, the baseline that any model has to beat.
        output_scales: Each output channel's standard deviation in training.
        seen: The pairs that training and validation saw, those of any parent model included.
        trust: What the flags for unusual inputs need.
        intervals: The calibrated prediction intervals, or why there are none.
        history: The loss and the validation error of each epoch.
        training_seconds: Fitting and descent, without compilation.
        finished: False for the best weights of a run that was interrupted or diverged.
        has_own_data: False once an override has changed the spec's `data`.
    """

    spec: Spec
    mean_output: Functions
    output_scales: Floats
    seen: Seen
    trust: Trust
    intervals: Intervals | Uncalibrated
    history: tuple[Epoch, ...] = ()
    training_seconds: float = 0.0
    finished: bool = True
    has_own_data: bool = True

    def state_limits(self) -> Floats:
        """The least and the greatest sound value of a rollout's state, of shape (2, channel)."""
        problem = self.spec.problem
        present = (problem.stepping or Stepping()).last_state(problem.output.channels)
        return np.array(self.trust.limits())[:, present]

    def to_arrays(self) -> dict[str, Any]:
        """Its arrays, by the names that they are saved under."""
        arrays = {
            "mean_output": self.mean_output.values,
            **prefixed("mean_output_mesh", mesh_to_arrays(self.mean_output.mesh)),
            "output_scales": self.output_scales,
            **prefixed("seen", self.seen.to_arrays()),
            **prefixed("trust", self.trust.arrays),
            **prefixed("trust_mesh", mesh_to_arrays(self.trust.mesh)),
        }
        if isinstance(self.intervals, Intervals):
            arrays |= prefixed("intervals", self.intervals.to_arrays())
        return arrays

    @cached_property
    def _digest(self) -> bytes:
        if isinstance(self.intervals, Intervals):
            calibration = self.intervals.operator_digest
        else:
            calibration = self.intervals.reason
        plain = (self.spec.model_dump_json(), calibration, self.finished, self.has_own_data)
        return hashlib.sha256(repr(plain).encode() + pack(self.to_arrays())).digest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Metadata) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)

    def __repr__(self) -> str:
        return f"Metadata({self._digest.hex()[:12]})"
