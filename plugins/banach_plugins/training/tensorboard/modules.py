from pathlib import Path
from typing import final

from tensorboardX import SummaryWriter

from banach import Callback
from banach.components import Epoch

_FLUSH_SECONDS = 5


@final
class EventLog(Callback):
    """Writes scalars against the number of epochs, counted over all phases."""

    def __init__(self, folder: Path, epochs_done: int) -> None:
        self._epochs = epochs_done
        # TensorBoard hides what a killed or replaced run logged from `purge_step` on.
        self._writer = SummaryWriter(
            str(folder.absolute()), purge_step=epochs_done + 1, flush_secs=_FLUSH_SECONDS
        )

    def on_epoch(self, epoch: Epoch) -> None:
        self._epochs += 1
        self._writer.add_scalar("loss", epoch.loss, self._epochs)
        for name, term in epoch.terms.items():
            self._writer.add_scalar(f"loss/{name}", term, self._epochs)
        if epoch.validation_error is not None:
            self._writer.add_scalar("validation_error", epoch.validation_error, self._epochs)

    def close(self) -> None:
        self._writer.close()
