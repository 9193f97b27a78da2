"""Progress, shown in the way that suits where it goes.

A terminal gets a bar, a notebook one line that is updated in place, and a log file a plain line
now and then. Outside a notebook it goes to standard error, so that results can be piped.
"""

import html
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from importlib import import_module

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

#: Takes the share of the work that is done, from 0 to 1, and a status to show beside it.
Show = Callable[[float, str], None]

_REFRESH_SECONDS = 0.25
#: A log's lines start this far apart, and the gap doubles up to the longest.
_FIRST_GAP_SECONDS = 2.0
_LONGEST_GAP_SECONDS = 30.0


def progress_bar(title: str, *, done: float = 0.0) -> AbstractContextManager[Show]:
    """A display of progress, for a `with` block.

    Args:
        title: What the work is called.
        done: The share that was done before, if the work is resumed.

    Returns:
        A context that gives the function `show(done, status)`.
    """
    console = Console(stderr=True)
    if console.is_jupyter:
        return _in_notebook(title, done)
    if console.is_interactive:
        return _on_terminal(title, done, console)
    return _in_log(title, done)


@contextmanager
def _on_terminal(title: str, done: float, console: Console) -> Iterator[Show]:
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TaskProgressColumn(),
        TextColumn("{task.fields[status]}", markup=False),
        TimeRemainingColumn(elapsed_when_finished=True),
    )
    with Progress(*columns, console=console, refresh_per_second=1 / _REFRESH_SECONDS) as progress:
        task = progress.add_task(title, total=1, completed=done, status="")  # type: ignore[arg-type]
        yield lambda done, status: progress.update(task, completed=done, status=status)


def _in_notebook(title: str, done: float) -> AbstractContextManager[Show]:
    def page(done: float, text: str) -> dict[str, str]:
        bar = f'<progress value="{done:.3f}"></progress>'
        return {
            "text/html": f"<div>{html.escape(title)} {bar} <code>{html.escape(text)}</code></div>",
            "text/plain": f"{title} {text}",
        }

    handle = import_module("IPython.display").display(page(done, ""), raw=True, display_id=True)

    def update(done: float, text: str) -> None:
        handle.update(page(done, text), raw=True)

    return _now_and_then(update, done, _REFRESH_SECONDS, _REFRESH_SECONDS)


def _in_log(title: str, done: float) -> AbstractContextManager[Show]:
    def write(done: float, text: str) -> None:
        print(f"{title} {text}", file=sys.stderr, flush=True)

    return _now_and_then(write, done, _FIRST_GAP_SECONDS, _LONGEST_GAP_SECONDS)


@contextmanager
def _now_and_then(write: Show, first: float, gap: float, longest_gap: float) -> Iterator[Show]:
    """Pass on one update in each `gap` of seconds, and the last one."""
    started = time.monotonic()
    due = started + gap
    unwritten: tuple[float, str] | None = None

    def flush() -> None:
        nonlocal unwritten
        if unwritten is not None:
            done, status = unwritten
            write(done, _described(done, status, first, time.monotonic() - started))
        unwritten = None

    def show(done: float, status: str) -> None:
        nonlocal unwritten, due, gap
        unwritten = (done, status)
        if time.monotonic() >= due:
            flush()
            gap = min(2 * gap, longest_gap)
            due = time.monotonic() + gap

    try:
        yield show
    finally:
        flush()


def _described(done: float, status: str, first: float, elapsed: float) -> str:
    if first < done < 1:
        left = elapsed * (1 - done) / (done - first)
        clock = f"{timedelta(seconds=round(left))} left"
    else:
        clock = f"after {timedelta(seconds=round(elapsed))}"
    return "  ".join(part for part in (f"{done:.0%}", status, clock) if part)
