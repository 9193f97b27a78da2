"""Passes a run's events to its observers, and shows its progress."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import final

from banach.components.observers import Callback, Epoch, Observer, Run
from banach.errors import under_key
from banach.progress import Show, progress_bar


@contextmanager
def observing(observers: Sequence[Observer | Callback], run: Run) -> Iterator[Callback]:
    """One callback that stands for all the observers. They are closed on the way out."""
    with ExitStack() as closing:
        callbacks = []
        for observer in observers:
            with under_key("training", "observers"):
                callback = observer.start(run) if isinstance(observer, Observer) else observer
            closing.callback(callback.close)
            callbacks.append(callback)
        yield _Callbacks(callbacks)


@final
class _Callbacks(Callback):
    def __init__(self, callbacks: Sequence[Callback]) -> None:
        self._callbacks = callbacks

    def on_epoch(self, epoch: Epoch) -> bool:
        stops = False
        for callback in self._callbacks:  # each hears of the epoch, even if another stops at it
            if callback.on_epoch(epoch):
                stops = True
        return stops

    def on_progress(self, phase: str, done: float, loss: float) -> None:
        for callback in self._callbacks:
            callback.on_progress(phase, done, loss)


@final
class ProgressDisplay(Callback):
    """A progress bar for each phase, with the latest loss and validation error."""

    def __init__(self) -> None:
        self._open = ExitStack()
        self._bars: dict[str, Show] = {}
        self._error: float | None = None

    def on_epoch(self, epoch: Epoch) -> None:
        self._error = epoch.validation_error

    def on_progress(self, phase: str, done: float, loss: float) -> None:
        if phase not in self._bars:
            self.close()
            self._bars[phase] = self._open.enter_context(progress_bar(phase, done=done))
        status = f"loss {loss:.2e}"
        if self._error is not None:
            status += f"  validation {self._error:.2e}"
        self._bars[phase](done, status)

    def close(self) -> None:
        self._open.close()
        self._bars.clear()
