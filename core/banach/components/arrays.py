"""How a spec names arrays in the user's files."""

import re
from typing import Annotated, Literal, TypeAlias, TypeVar, final

from annotated_types import Ge, Le, MinLen
from pydantic import AfterValidator, Discriminator, Strict, StrictInt, Tag

from banach.settings import ONE_OR_LIST, Real, Settings, SpecPath

_Array = TypeVar("_Array")


def as_slice(text: str) -> slice:
    return slice(*(int(part) if part.strip() else None for part in text.split(":")))


def _slice_text(text: str) -> str:
    if not re.fullmatch(r"(-?\d{1,18})?:(-?\d{1,18})?(:([1-9]\d{0,17})?)?", text.replace(" ", "")):
        raise ValueError(
            f"expected an index, or start:stop:step with a positive step, found {text!r}"
        )
    return text.replace(" ", "")


_Selection = Annotated[
    Annotated[StrictInt, Tag("<index>")]
    | Annotated[str, AfterValidator(_slice_text), Tag("<slice>")],
    Discriminator(lambda value: "<slice>" if isinstance(value, str) else "<index>"),
]


class LocatedArray(Settings):
    """Where an array is stored, and which part of it to use."""

    file: Annotated[
        Annotated[SpecPath, Tag("<one>")]
        | Annotated[tuple[SpecPath, ...], MinLen(1), Tag("<list>")],
        ONE_OR_LIST,
    ]
    """A file, relative to the spec; or a list or a pattern such as `run*.h5`, whose samples are
    joined. The files of a pattern give their names to their cases."""
    select: dict[str, _Selection] = {}  # noqa: RUF012 (Pydantic copies it)
    """An index or a slice for any axis of each file: `{time: -1, x: "::4", sample: ":500"}`."""


@final
class StoredBeside(Settings):
    """An array that belongs with some points."""

    file: SpecPath | None = None
    """Its file or pattern. By default, the points' own."""
    key: str | None = None
    """The array's name, if the file holds several."""


@final
class StoredPoints(LocatedArray):
    """A mesh, or bare coordinates. In one array, a sample with fewer points is padded with NaN."""

    key: Annotated[
        Annotated[str | None, Tag("<one>")] | Annotated[tuple[str, ...], MinLen(1), Tag("<list>")],
        ONE_OR_LIST,
    ] = None
    """The array's name, if the file holds several; or a name for each axis, as in `[x, y]`."""
    axes: tuple[str, ...] | None = None
    """The array's axes, if they are not (point, coordinate) or, where each sample has its own
    points, (sample, point, coordinate). A curvilinear grid has `i`, `j` and `k` for `point`."""
    joined: Literal["cases", "coordinates"] = "cases"
    """What a list of files holds: further `cases`, or one of the `coordinates` each, as in
    `file: [X.npy, Y.npy]`."""
    cells: StoredBeside | None = None
    """The nodes of each cell, of shape (cell, node) or (sample, cell, node). A mesh file and a
    curvilinear grid have their own."""
    weights: Annotated[
        Annotated[Literal["density", "equal"], Tag("<rule>")]
        | Annotated[StoredBeside, Tag("<array>")],
        Discriminator(lambda value: "<rule>" if isinstance(value, str) else "<array>"),
    ] = "density"
    """How much each point counts in an integral or an error. With `density`, by the region that it
    stands for: from the cells, or else estimated from the spacing. With `equal`, all the same. Or
    name an array of your own."""


class _KeyedArray(LocatedArray):
    key: str | None = None
    """The array's name, if the file holds several, or the header of one column of a table."""
    axes: tuple[str, ...] | None = None
    """The array's axes, if they are not (sample, domain axes, channel): `[x, sample]`. Without
    `sample`, each file is one sample. Without the domain's axes, it holds scalar parameters.
    Any other axis needs an index under `select`. A sign says which way an axis without
    coordinates runs: `-lat` falls."""
    columns: Annotated[tuple[str, ...], MinLen(1)] | None = None
    """The headers of the columns to take from a table. By default, all that hold numbers. A
    column of text is a category, and gives a channel of zeros and ones for each of its values."""
    coordinates: dict[str, str] = {}  # noqa: RUF012 (Pydantic copies it)
    """For any axis, the key of its coordinates in the same file: `{x: grid_x}`. They are found
    without this if the file declares them, or if their key is the axis's name."""
    missing: Real | None = None
    """A value that stands for a missing one, if the file does not declare it."""


@final
class StoredArray(_KeyedArray):
    """One array in one or more files."""

    points: StoredPoints | None = None
    """Where the values sit, if they are scattered. Their axis is then named `point`."""


@final
class KnownArray(_KeyedArray):
    """Parameters, a static field or a forcing of some trajectories. A field is on their mesh."""

    channels: (
        Annotated[
            Annotated[int, Ge(1), Le(8192), Strict(), Tag("<one>")]
            | Annotated[tuple[str, ...], MinLen(1), Tag("<list>")],
            ONE_OR_LIST,
        ]
        | None
    ) = None
    """The number of its channels, or their names. By default one, or one for each of `columns`."""
    vector: bool = False
    """Whether its channels are the components of a vector, which turns under a symmetry."""

    @property
    def channel_names(self) -> tuple[str, ...]:
        """The names that are given, or else names made from its key or its file."""
        if isinstance(self.channels, tuple):
            return self.channels
        if self.columns and self.channels is None:
            return self.columns
        file = self.file[0] if isinstance(self.file, tuple) else self.file
        name = (self.key or file.stem).rpartition("/")[2]
        count = self.channels or 1
        return (name,) if count == 1 else tuple(f"{name}_{index}" for index in range(count))


#: One array, or a list of arrays that are joined as channels.
StoredArrays: TypeAlias = Annotated[
    Annotated[StoredArray, Tag("<one>")] | Annotated[tuple[StoredArray, ...], Tag("<list>")],
    ONE_OR_LIST,
]


#: The same for what is known of trajectories.
KnownArrays: TypeAlias = Annotated[
    Annotated[KnownArray, Tag("<one>")] | Annotated[tuple[KnownArray, ...], Tag("<list>")],
    ONE_OR_LIST,
]


def parts_of(arrays: _Array | tuple[_Array, ...]) -> tuple[_Array, ...]:
    return arrays if isinstance(arrays, tuple) else (arrays,)
