"""Errors that a user can act on. The command line prints them and exits with status 2."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import final

Key = tuple[str | int, ...]


class BanachError(Exception):
    """What went wrong, what to try and, if a setting is at fault, its key in the spec."""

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
    """Every error found in one spec."""

    def __init__(self, errors: Sequence[BanachError]) -> None:
        super().__init__("\n".join(map(str, errors)))
        self.errors = tuple(errors)


@final
class RefusalError(BanachError):
    """An input for which an operator cannot give a sound answer."""


@contextmanager
def under_key(*key: str | int) -> Iterator[None]:
    """Attribute the errors raised inside to settings below `key`."""
    try:
        yield
    except BanachError as error:
        error.key = (*key, *error.key)
        raise


def suggest(name: object, known: Iterable[str], plural: str) -> str:
    """A hint for an unknown name: the nearest known one, then all of them."""
    names = sorted(known)
    listing = f"the {plural} are: {', '.join(names)}" if names else f"there are no {plural}"
    nearest = get_close_matches(str(name).lower(), names, n=1)
    return f"did you mean '{nearest[0]}'? ({listing})" if nearest else listing
