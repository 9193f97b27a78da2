"""Turns a failed allocation into an error that a user can act on."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from banach.errors import BanachError

# XLA reports a failed allocation only in the text of a general error.
_EXHAUSTED = re.compile(
    r"RESOURCE_EXHAUSTED|out of memory|bad_alloc|cannot allocate memory|can't start new thread",
    re.IGNORECASE,
)


@contextmanager
def reporting_exhaustion() -> Iterator[None]:
    """Inside, running out of memory in Python, NumPy or XLA raises a `BanachError`."""
    try:
        yield
    except (MemoryError, RuntimeError, ValueError) as error:
        if not (isinstance(error, MemoryError) or _EXHAUSTED.search(str(error))):
            raise
        cause = str(error).partition("\n")[0][:200] or type(error).__name__
        raise BanachError(
            f"ran out of memory ({cause})",
            hint="make the stages narrower, use a lower resolution or batch size, stream the "
            "data, or give the process more memory",
        ) from None
