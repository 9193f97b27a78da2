from importlib.util import find_spec
from typing import final

from banach import BanachError, Callback, Observer
from banach.components import Run
from banach.settings import SpecPath


@final
class TensorBoard(Observer):
    """Logs each epoch's loss, its terms and its validation error for TensorBoard.

    It needs the extra `banach[tensorboard]`.
    """

    kind = "tensorboard"

    folder: SpecPath | None = None
    """Where the log goes. By default `tensorboard`, in the model's folder."""

    def start(self, run: Run) -> Callback:
        if find_spec("tensorboardX") is None:
            hint = "pip install 'banach[tensorboard]'"
            raise BanachError("logging for TensorBoard needs tensorboardX", hint=hint)
        if self.folder is not None:
            folder = self.folder
        elif run.folder is not None:
            folder = run.folder / "tensorboard"
        else:
            hint = "give this observer a `folder`, or give `train` an `out`"
            raise BanachError("there is no folder for TensorBoard's log", hint=hint)
        from banach_plugins.training.tensorboard.modules import EventLog

        return EventLog(folder, len(run.history))
