import math
from typing import final

from banach import Callback
from banach.components import Epoch


@final
class Patience(Callback):
    """Counts the epochs since the validation error last improved. Each phase starts afresh."""

    def __init__(self, patience: int, min_improvement: float) -> None:
        self._patience = patience
        self._factor = 1 - min_improvement
        self._least_error = math.inf
        self._best_epoch = 0

    def on_epoch(self, epoch: Epoch) -> bool:
        if epoch.epoch == 1:
            self._least_error = math.inf
            self._best_epoch = 0
        if epoch.validation_error is None:
            return False
        if epoch.validation_error < self._factor * self._least_error:
            self._least_error = epoch.validation_error
            self._best_epoch = epoch.epoch
        return epoch.epoch - self._best_epoch >= self._patience
