"""What a `Predictor` is asked, and what it hands back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import final

from banach.geometry.grids import Floats


@final
@dataclass(frozen=True)
class Question:
    """What a user wants beyond the operator's output.

    Attributes:
        times: The times at which the output is wanted. If empty, at the operator's own.
        extras: The names of further results, from the predictor's `extras`.
    """

    times: tuple[float, ...] = ()
    extras: tuple[str, ...] = ()


@final
@dataclass(frozen=True)
class Answer:
    """The output for one input at one time, with what else is known of it.

    Attributes:
        values: Of shape (channel, *query.shape).
        extras: Further results by name, each of the query's shape.
        notes: A number or a short text by name, such as an estimate of the error.
        warning: What the user must be told even if they do not read the notes.
    """

    values: Floats
    extras: Mapping[str, Floats] = field(default_factory=dict)
    notes: Mapping[str, float | str] = field(default_factory=dict)
    warning: str = ""


@final
@dataclass(frozen=True)
class Paths:
    """One path from each point of a query.

    Attributes:
        columns: What is known along the paths, by name, each of shape (path, step). A path that
            has ended has NaN.
        notes: As for an `Answer`.
        warning: As for an `Answer`.
    """

    columns: Mapping[str, Floats]
    notes: Mapping[str, float | str] = field(default_factory=dict)
    warning: str = ""
