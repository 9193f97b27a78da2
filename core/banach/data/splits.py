"""The parts into which the pairs that are not for testing are divided."""

from dataclasses import dataclass
from typing import final

import numpy as np
from numpy.typing import NDArray

from banach.data.functions import Functions
from banach.data.pairs import Pairs


@final
@dataclass(frozen=True)
class Unsolved:
    """Inputs whose outputs are not known.

    Attributes:
        training: Those that the weights are learnt from.
        validation: Those whose residual chooses the best epoch, if no pair is held out.
        estimates: If too few pairs are solved to fit normalisers and bases on: those pairs, and
            rough solutions of some training inputs.
    """

    training: Functions
    validation: Functions
    estimates: Pairs | None = None

    @property
    def as_pairs(self) -> list[Pairs]:
        """Each input paired with itself, for code that hashes pairs."""
        return [Pairs(each, each) for each in (self.training, self.validation) if len(each)]


@final
@dataclass(frozen=True)
class Splits:
    """A problem's data, less the test set.

    Attributes:
        training: The pairs that the weights are learnt from.
        validation: The pairs that choose the best epoch.
        calibration: The pairs for prediction intervals. An objective must leave them unseen.
        fitting: With `training.fit_share`, the pairs that fit the encoder and decoder alone.
        unsolved: Inputs without outputs, if the objective learns from them.
    """

    training: Pairs
    validation: Pairs
    calibration: Pairs
    fitting: Pairs | None = None
    unsolved: Unsolved | None = None

    @property
    def examples(self) -> Pairs:
        """What the stages are fitted on: the training pairs, or the estimates if there are any."""
        return (self.unsolved and self.unsolved.estimates) or self.training

    @property
    def inputs(self) -> Functions:
        """The larger set of training inputs: the solved ones, or the unsolved."""
        if self.unsolved and len(self.unsolved.training) > len(self.training):
            return self.unsolved.training
        return self.training.inputs

    @property
    def count(self) -> int:
        """The number of training samples, solved or not."""
        return len(self.training) + (len(self.unsolved.training) if self.unsolved else 0)

    @property
    def seen(self) -> NDArray[np.uint64]:
        """The fingerprints of the pairs that fit, train or choose the weights."""
        used = [self.training, self.validation, self.fitting]
        used += self.unsolved.as_pairs if self.unsolved else []
        return np.concatenate([pairs.fingerprints for pairs in used if pairs])
