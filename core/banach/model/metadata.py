"""All that a model knows beside its operator."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np
from numpy.typing import NDArray

from banach.data.functions import Functions
from banach.model.history import Epoch
from banach.model.trust import Trust
from banach.spec.model import Spec


@final
@dataclass(frozen=True, eq=False)
class Metadata:
    """Where a model came from, and how far it can be trusted.

    It is compared by content, so two loads of one folder have the same tree structure.

    Attributes:
        spec: The resolved spec, whose spaces hold the training data's labels.
        mean_output: The mean training output, the baseline that any model has to beat.
        seen: The fingerprints of the pairs that training and validation saw.
        trust: What prediction intervals and the flags for unusual inputs need.
        history: The loss and the validation error of each epoch.
        training_seconds: Fitting and descent, without compilation.
        finished: False for the best weights of a run that was interrupted or diverged.
    """

    spec: Spec
    mean_output: Functions
    seen: NDArray[np.uint64]
    trust: Trust
    history: tuple[Epoch, ...] = ()
    training_seconds: float = 0.0
    finished: bool = True

    @cached_property
    def _digest(self) -> bytes:
        content = hashlib.sha256(self.spec.model_dump_json().encode())
        trust = (self.trust.arrays[name] for name in sorted(self.trust.arrays))
        for array in (self.mean_output.values, self.seen, *trust):
            content.update(np.asarray(array).tobytes())
        return content.digest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Metadata) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)
