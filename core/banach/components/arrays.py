"""How a spec names arrays in the user's files."""

import re
from typing import Annotated, Any, TypeAlias, final

from annotated_types import MinLen
from pydantic import AfterValidator, Discriminator, StrictInt, Tag

from banach.settings import Real, Settings, SpecPath


def as_slice(text: str) -> slice:
    return slice(*(int(part) if part.strip() else None for part in text.split(":")))


def _slice_text(text: str) -> str:
    if not re.fullmatch(r"(-?\d{1,18})?:(-?\d{1,18})?(:([1-9]\d{0,17})?)?", text.replace(" ", "")):
        raise ValueError(
            f"expected an index, or start:stop:step with a positive step, found {text!r}"
        )
    return text.replace(" ", "")


def _is_list(value: object) -> str:
    return "<list>" if isinstance(value, list | tuple) else "<one>"


_Selection = Annotated[
    Annotated[StrictInt, Tag("<index>")]
    | Annotated[str, AfterValidator(_slice_text), Tag("<slice>")],
    Discriminator(lambda value: "<slice>" if isinstance(value, str) else "<index>"),
]


class _Located(Settings):
    file: Annotated[
        Annotated[SpecPath, Tag("<one>")]
        | Annotated[tuple[SpecPath, ...], MinLen(1), Tag("<list>")],
        Discriminator(_is_list),
    ]
    """A file, relative to the spec; or a list or a pattern such as `run*.h5`, whose samples are
    joined."""
    key: str | None = None
    """The array's name, if the file holds several."""
    select: dict[str, _Selection] = {}  # noqa: RUF012 (Pydantic copies it)
    """An index or a slice for any axis of each file: `{time: -1, x: "::4", sample: ":500"}`."""


@final
class StoredPoints(_Located):
    """The coordinates of scattered values. A sample with fewer points is padded with NaN."""

    axes: tuple[str, ...] | None = None
    """The array's axes, if they are not (point, coordinate) or, where each sample has its own
    points, (sample, point, coordinate)."""


@final
class StoredArray(_Located):
    """One array in one or more files."""

    axes: tuple[str, ...] | None = None
    """The array's axes, if they are not (sample, domain axes, channel): `[x, sample]`. Without
    `sample`, each file is one sample. Without the domain's axes, it holds scalar parameters.
    Any other axis needs an index under `select`."""
    missing: Real | None = None
    """A value that stands for a missing one, if the file does not declare it."""
    points: StoredPoints | None = None
    """Where the values sit, if they are scattered. Their axis is then named `point`."""


#: One array, or a list of arrays that are joined as channels.
StoredArrays: TypeAlias = Annotated[
    Annotated[StoredArray, Tag("<one>")]
    | Annotated[tuple[StoredArray, ...], MinLen(1), Tag("<list>")],
    Discriminator(_is_list),
]


def parts_of(arrays: Any) -> tuple[StoredArray, ...]:
    return arrays if isinstance(arrays, tuple) else (arrays,)
