"""Errors that a user can act on. The command line prints them and exits with status 2."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any, final

#: The path to a setting in a spec, such as `("data", "symmetries", 0)`.
Key = tuple[str | int, ...]


class BanachError(Exception):
    """An error that the user can mend. It prints as `place: key: message`, and then the hint.

    Args:
        message: What was expected, and what was found.
        hint: What to try.
        key: The setting at fault, if there is one. A component gives the key within its own
            settings, and its callers put the rest of the path in front.
        place: The file and line, or the option, at fault.
    """

    def __init__(self, message: str, *, hint: str = "", key: Key = (), place: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.key = key
        self.place = place

    def __str__(self) -> str:
        parts = (self.place, ".".join(map(str, self.key)), self.message)
        text = ": ".join(part for part in parts if part)
        return f"{text}\n  hint: {self.hint}" if self.hint else text


@final
class SpecError(BanachError):
    """All the errors that were found in one spec. They are listed in `errors`."""

    def __init__(self, errors: Sequence[BanachError]) -> None:
        super().__init__("\n".join(map(str, errors)))
        self.errors = tuple(errors)


@final
class RefusalError(BanachError):
    """An input for which an operator or a solver cannot give a sound answer."""


@final
class UnevenTimesError(BanachError):
    """Times that are not evenly spaced, where a model learns a step of one length."""


@final
class BlowUpError(BanachError):
    """A rollout that left the range of the training states far behind.

    Attributes:
        step: The first step, counted from 1, whose state is not to be trusted.
        result: In Python, the steps before it in the form that the call would have returned. It
            is None if there are none.
    """

    def __init__(self, message: str, *, hint: str = "", step: int = 1) -> None:
        super().__init__(message, hint=hint)
        self.step = step
        self.result: Any = None


@contextmanager
def under_key(*key: str | int) -> Iterator[None]:
    """Put `key` in front of the key of any `BanachError` that is raised inside."""
    try:
        yield
    except BanachError as error:
        error.key = (*key, *error.key)
        raise


def suggest(name: object, known: Iterable[str], plural: str) -> str:
    """A hint for an unknown name: the nearest known one, and then all of them.

    Args:
        name: What the user wrote.
        known: What they could have written.
        plural: What to call those, such as `axes`.
    """
    names = sorted(known)
    listing = f"the {plural} are: {', '.join(names)}" if names else f"there are no {plural}"
    nearest = get_close_matches(str(name).lower(), names, n=1)
    return f"did you mean '{nearest[0]}'? ({listing})" if nearest else listing
