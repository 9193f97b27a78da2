"""Asks a spec's source for its pairs, and lets one task keep them for all of its steps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import final

from banach.data.pairs import Pairs
from banach.spec.model import Spec


@final
@dataclass
class _Kept:
    """The pairs of one source, by what was asked for."""

    settings: str = ""
    pairs: dict[object, Pairs] = field(default_factory=dict)


_kept: ContextVar[_Kept | None] = ContextVar("kept pairs", default=None)


@contextmanager
def reading_once() -> Iterator[None]:
    """Inside, specs with the same spaces and `data` share one reading of their pairs.

    Only the latest source's pairs are kept, so memory does not grow with the number of sources.
    """
    token = _kept.set(_kept.get() or _Kept())
    try:
        yield
    finally:
        _kept.reset(token)


def read_training_pairs(spec: Spec) -> Pairs:
    """The source's pairs for training, as it gives them."""
    return _read(spec, "training", lambda: spec.data.training_pairs(spec.problem))


def read_test_pairs(spec: Spec, shape: tuple[int, ...] | None) -> Pairs:
    """The source's test pairs, with outputs on a grid of `shape` or else on their own mesh."""
    return _read(spec, ("test", shape), lambda: spec.data.test_pairs(spec.problem, shape))


def _read(spec: Spec, request: object, read: Callable[[], Pairs]) -> Pairs:
    kept = _kept.get()
    if kept is None:
        return read()
    settings = spec.model_dump_json(
        include={"input", "output", "physics", "data"},
        exclude={"input": {"labels"}, "output": {"labels"}},
    )
    if settings != kept.settings:
        kept.settings = settings
        kept.pairs.clear()
    if request not in kept.pairs:
        kept.pairs[request] = read()
    return kept.pairs[request]
