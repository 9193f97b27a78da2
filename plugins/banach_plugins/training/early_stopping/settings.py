from typing import final

from banach import BanachError, Callback, Count, Observer
from banach.components import Run
from banach.settings import Fraction
from banach_plugins.training.early_stopping.modules import Patience


@final
class EarlyStopping(Observer):
    """Ends a phase once its validation error has not improved for `patience` epochs.

    The best epoch is kept, as always. Much of a run's gain comes as its learning rate falls at
    the end, so this suits a `constant` schedule, or a model that overfits.
    """

    kind = "early-stopping"
    stops = True

    patience: Count = 10
    """How many epochs in a row may bring no improvement."""
    min_improvement: Fraction = 0.0
    """The share by which the error must fall for an epoch to count as an improvement."""

    def start(self, run: Run) -> Callback:
        if not run.validates:
            raise BanachError(
                "early stopping needs a validation error, and no samples are held out",
                hint="set training.validation above 0, or leave this observer out",
            )
        callback = Patience(self.patience, self.min_improvement)
        for epoch in run.history:
            callback.on_epoch(epoch)
        return callback
