"""The `input` and `output` sections of a spec."""

import keyword
from dataclasses import replace
from typing import Annotated, Literal, Self, final

from annotated_types import Ge, Le, MaxLen
from pydantic import AfterValidator, Discriminator, Strict, Tag, model_validator

from banach.errors import BanachError, suggest
from banach.settings import ONE_OR_LIST, Real, Settings
from banach.spaces.domains import Axis, Domain, Placement
from banach.spaces.features import feature_parts
from banach.spaces.labels import Labels
from banach.spaces.types import Field, Quantity

_RESERVED = ("sample", "channel", "point", "coordinate", "pi", "e")


def is_axis_name(name: str) -> bool:
    """Whether a name can be used in expressions, and so for an axis of a domain."""
    is_identifier = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    return is_identifier and name not in _RESERVED


def _axis_name(name: str) -> str:
    if not is_axis_name(name):
        hint = f"use letters, digits and _, and none of: {', '.join(_RESERVED)}"
        raise ValueError(BanachError(f"{name!r} cannot name an axis", hint=hint))
    return name


def _interval(ends: tuple[float, float]) -> tuple[float, float]:
    if not 0 < ends[1] - ends[0] < float("inf"):
        raise ValueError(f"expected [lower, upper] with lower < upper, found {list(ends)}")
    return ends


_Box = Annotated[
    dict[
        Annotated[str, AfterValidator(_axis_name)],
        Annotated[tuple[Real, Real], AfterValidator(_interval)],
    ],
    MaxLen(3),
]
_Names = Annotated[tuple[str, ...], Tag("<list>")]

_Placements = Annotated[
    Annotated[Literal["nodes", "left", "cells", "unknown"], Tag("<one>")]
    | Annotated[dict[str, Placement], Tag("<each>")],
    Discriminator(lambda value: "<each>" if isinstance(value, dict) else "<one>"),
]


@final
class Space(Settings):
    """A space of functions on a box."""

    domain: _Box
    """Up to three named axes with their ends, in the arrays' order: `{x: [0, 2*pi]}`.
    With none, `{}`, each channel is a scalar."""
    periodic: Annotated[Annotated[bool, Tag("<one>")] | _Names, ONE_OR_LIST] = False
    """Whether the functions wrap round: `true`, `false` or a list of axis names."""
    grid: _Placements | None = None
    """Where evenly spaced samples sit: `nodes` (both ends), `left` (i/n) or `cells` (centres), for
    all axes or for each, as in `{x: cells, y: left}`. By default `left` on periodic axes and
    `nodes` on others. With `unknown`, the model works on the training grid only. Coordinates in
    the data overrule this."""
    channels: Annotated[
        Annotated[int, Ge(0), Le(8192), Strict(), Tag("<one>")] | _Names, ONE_OR_LIST
    ] = 1
    """The number of values at each point, or a list of their names. An input whose only content is
    its shape has 0."""
    features: tuple[Literal["distance", "normal", "neighbours"], ...] = ()
    """Further input channels that are computed from each case's shape: the `distance` to the
    nearest boundary, and the outward `normal` there. On a surface, `normal` is its own.
    `neighbours` says how the points crowd around each one. It depends on the mesh as well as the
    shape, so use it only where all cases, new ones too, are meshed in the same way."""
    tags: tuple[str, ...] = ()
    """Named parts of a mesh's boundary. The distance to each is a further input channel."""
    masked: bool = False
    """Whether values may be missing, as over land. Errors then count only where they are not."""
    vectors: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 (Pydantic copies it)
    """The channels that are the components of a vector, in the order of the axes:
    `{velocity: [u, v]}`. A vector counts as one field in the loss and the score."""
    tensors: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    """The same for the components of a tensor: `{stress: [sxx, syy, sxy]}`."""
    match: Literal["labels", "position"] = "labels"
    """With `position`, the coordinates, units, headers and case names in the data are ignored."""
    labels: Labels | None = None
    """What the training data were called. Training fills this in; you never write it."""

    @model_validator(mode="after")
    def _named_axes_exist(self) -> Self:
        for key, names in (("periodic", self.periodic), ("grid", self.grid)):
            for name in names if isinstance(names, tuple | dict) else ():
                if name not in self.domain:
                    hint = suggest(name, self.domain, "axes")
                    raise ValueError(BanachError(f"no axis {name!r}", hint=hint, key=(key,)))
        return self

    @model_validator(mode="after")
    def _components_exist(self) -> Self:
        free = list(self.channel_names)
        for key, groups in (("vectors", self.vectors), ("tensors", self.tensors)):
            for name, components in groups.items():
                if not components or name in set(self.channel_names) - set(components):
                    message = "expected a name of its own, with a list of channels"
                    raise ValueError(BanachError(message, key=(key, name)))
                for component in components:
                    if component not in free:
                        hint = suggest(component, free, "channels that are in no other")
                        message = f"no channel {component!r} is free to be a component"
                        raise ValueError(BanachError(message, hint=hint, key=(key, name)))
                    free.remove(component)
        return self

    @model_validator(mode="after")
    def _channels_differ(self) -> Self:
        if len(set(self.channel_names)) < len(self.channel_names):
            raise ValueError(BanachError("expected a different name for each", key=("channels",)))
        return self

    @property
    def channel_names(self) -> tuple[str, ...]:
        if isinstance(self.channels, int):
            return tuple(f"channel {index}" for index in range(self.channels))
        return self.channels

    @property
    def type(self) -> Field:
        axes = []
        for name, (lower, upper) in self.domain.items():
            wraps = self.periodic if isinstance(self.periodic, bool) else name in self.periodic
            placement = self.grid.get(name) if isinstance(self.grid, dict) else self.grid
            if placement is None or placement == "unknown":
                placement = "left" if wraps else "nodes"
            axes.append(Axis(name, lower, upper, wraps, placement))
        groups = [
            Quantity(name, tuple(map(self.channel_names.index, components)), rank)
            for rank, declared in ((1, self.vectors), (2, self.tensors))
            for name, components in declared.items()
        ]
        given = Field(
            Domain(tuple(axes)),
            len(self.channel_names),
            masked=self.masked,
            names=() if isinstance(self.channels, int) else self.channels,
            groups=tuple(groups),
            labels=self.labels,
            by_position=self.match == "position",
            is_placed=self.grid != "unknown",
        )
        return self._with_features(given)

    def _with_features(self, given: Field) -> Field:
        features: tuple[str, ...] = tuple(dict.fromkeys(self.features))
        if not (given.channels or features or self.tags):
            features = ("shape",)
        space = replace(given, features=features, tags=self.tags)
        space = replace(space, channels=given.channels + len(space.feature_names))
        groups, first = list(space.groups), given.channels
        for part in feature_parts(features, given.domain.names):
            channels = tuple(range(first, first + len(part.channels)))
            if part.rank:
                groups.append(Quantity(part.name, channels, part.rank))
            first += len(channels)
        return replace(space, groups=tuple(groups))
