"""The parts into which the pairs that are not for testing are divided."""

from dataclasses import dataclass
from typing import final

import numpy as np
from numpy.typing import NDArray

from banach.data.pairs import Pairs


@final
@dataclass(frozen=True)
class Splits:
    """A problem's data, less the test set.

    Attributes:
        training: The pairs that the weights are learnt from.
        validation: The pairs that choose the best epoch.
        calibration: The pairs for prediction intervals. An objective must leave them unseen.
        fitting: With `training.fit_share`, the pairs that fit the encoder and decoder alone.
    """

    training: Pairs
    validation: Pairs
    calibration: Pairs
    fitting: Pairs | None = None

    @property
    def seen(self) -> NDArray[np.uint64]:
        """The fingerprints of the pairs that fit, train or choose the weights."""
        used = (self.training, self.validation, self.fitting)
        return np.concatenate([pairs.fingerprints for pairs in used if pairs is not None])
