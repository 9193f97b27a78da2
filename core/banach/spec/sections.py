"""The sections of a spec that core defines: spaces and training."""

import keyword
from typing import Annotated, Literal, Self, final

from annotated_types import MaxLen, MinLen
from pydantic import AfterValidator, Discriminator, Tag, model_validator

from banach.components.base import Choice
from banach.components.learning import Loss, Objective, Optimizer
from banach.errors import BanachError, suggest
from banach.settings import Count, Fraction, Positive, Real, Seed, Settings, Size
from banach.spaces.domains import Axis, Domain, Placement
from banach.spaces.types import Field

_RESERVED = ("sample", "channel", "point", "coordinate", "pi", "e")


def _axis_name(name: str) -> str:
    if not (name.isascii() and name.isidentifier()) or keyword.iskeyword(name) or name in _RESERVED:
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
_BY_SHAPE = Discriminator(lambda value: "<list>" if isinstance(value, list | tuple) else "<one>")


@final
class Space(Settings):
    """A space of functions on a box."""

    domain: _Box
    """Up to three named axes with their ends, in the arrays' order: `{x: [0, 2*pi]}`.
    With none, `{}`, each channel is a scalar."""
    periodic: Annotated[Annotated[bool, Tag("<one>")] | _Names, _BY_SHAPE] = False
    """Whether the functions wrap round: `true`, `false` or a list of axis names."""
    grid: Placement | None = None
    """Where samples sit: `nodes` (both ends), `left` (i/n) or `cells` (centres).
    By default `left` on periodic axes and `nodes` on others."""
    channels: Annotated[Annotated[Size, Tag("<one>")] | Annotated[_Names, MinLen(1)], _BY_SHAPE] = 1
    """The number of values at each point, or a list of their names."""
    masked: bool = False
    """Whether values may be missing, as over land. Errors then count only where they are not."""

    @model_validator(mode="after")
    def _periodic_axes_exist(self) -> Self:
        for name in () if isinstance(self.periodic, bool) else self.periodic:
            if name not in self.domain:
                hint = suggest(name, self.domain, "axes")
                raise ValueError(BanachError(f"no axis {name!r}", hint=hint, key=("periodic",)))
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
            axes.append(
                Axis(name, lower, upper, wraps, self.grid or ("left" if wraps else "nodes"))
            )
        return Field(Domain(tuple(axes)), len(self.channel_names), masked=self.masked)


@final
class Training(Settings):
    """How the operator is trained. Where a default is not shown, the approximator chooses."""

    objective: Choice[Objective]
    """What is minimised."""
    loss: Choice[Loss]
    """The norm of the relative error."""
    optimizer: Choice[Optimizer]
    """The update rule."""
    learning_rate: Positive
    """The peak rate, which is reached linearly over the first 5% of the run."""
    schedule: Literal["cosine", "linear", "plateau", "constant"] = "cosine"
    """How the rate then falls to zero: as a `cosine`, along a `linear` path, or linearly after a
    `plateau` that lasts until 70% of the run. A `constant` rate suits `averaging`."""
    averaging: Fraction = 0.0
    """Above 0, the model is a running mean of the weights, over about this share of the run."""
    epochs: Count | None = None
    """Passes over the training split. By default, small sets get more."""
    minutes: Positive | None = None
    """A time budget, not counting compilation, to which the schedule is fitted. With `epochs`
    too, whichever ends first. The result then also depends on the machine's speed."""
    batch_size: Count
    """Samples in each step."""
    validation: Fraction = 0.05
    """The share of training samples held back to choose the best epoch. With 0, the last."""
    calibration: Fraction = 0.05
    """The share held back to calibrate prediction intervals: at least 9 samples, and none from a
    set of under 60. A generated source makes new ones instead. With 0, there are no intervals."""
    samples: Count | None = None
    """Train on only this many of the remaining samples, as a learning curve needs."""
    fit_share: Fraction = 0.0
    """Above 0, the encoder and decoder are fitted on this share of the training split, and all
    else on the rest, as the theory assumes with 0.5. By default, all on all of it."""
    augment: bool = True
    """Whether to transform each batch by the problem's symmetries."""
    seed: Seed = 0
    """Decides the initial weights, the validation split and the batches."""
    checkpoint_seconds: Positive = 10
    """The time between checkpoints."""
