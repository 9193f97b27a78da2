"""The times of a set of runs: reading them, comparing their steps, and going on from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, final

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from banach.errors import BanachError, UnevenTimesError
from banach.geometry.grids import Floats
from banach.io.alignment import Aligned
from banach.io.arranging import Arranged
from banach.io.cases import Indices
from banach.io.coordinates import as_elapsed
from banach.io.units import check_units, same_units

#: Steps count as equal if they differ by no more than this share, as the lengths of months do.
JITTER = 0.1
#: Two times are the same if they differ by no more than this share of a step.
_SAME_TIME = 0.01
_EPOCH = np.datetime64("1970-01-01")
_USUAL_CALENDARS = ("", "standard", "gregorian", "proleptic_gregorian")
_SECONDS = {"ms": 1e-3, "millisecond": 1e-3, "s": 1, "min": 60, "minute": 60, "h": 3600, "d": 86400}


@final
@dataclass(frozen=True)
class Times:
    """When each frame of each run is.

    Attributes:
        by_run: For each run, its times as they were stored: numbers, dates or durations.
        units: What numbers declared, such as `s` or `days since 2000-01-01`.
        calendar: The calendar of such numbers, if they declared one.
    """

    by_run: Sequence[NDArray[Any]]
    units: str = ""
    calendar: str = ""

    @classmethod
    def of(cls, aligned: Aligned) -> "Times | None":
        """The times of some aligned runs, unless a file of their first array gives none."""
        assert aligned.lengths is not None
        times, *others = map(cls._stored_in, aligned.arrays)
        if times is None:
            return None
        for other in filter(None, others):
            steps = [np.concatenate(each.intervals(times.unit)) for each in (times, other)]
            first, second = (np.nanmedian(each) if each.size else 0 for each in steps)
            if abs(second - first) > JITTER * first:
                raise BanachError(
                    f"the arrays that are joined have the time steps {first:g} and {second:g}",
                    hint="give all of them the same times",
                )
        kept = zip(times.by_run, aligned.lengths, strict=True)
        return replace(times, by_run=[own[:length] for own, length in kept])

    @classmethod
    def _stored_in(cls, array: Arranged) -> Self | None:
        axis = array.first.content.coords.get(array.first.dimensions.get("time"))
        units = array.first.units("time")
        calendar = "" if axis is None else str(axis.attrs.get("calendar", ""))
        by_run: list[NDArray[Any]] = []
        for piece, view in zip(array.selections, array.joined.views, strict=True):
            times = piece.times()
            if times is None:
                return None
            if piece.units("time") != units:
                # Each file may count from a date of its own.
                times = cls([times], piece.units("time"), calendar)._as_numbers(0, units)
            by_run += list(np.broadcast_to(times, view.shape[:2]))
        return cls(by_run, units, calendar)

    @property
    def attributes(self) -> dict[str, str]:
        """What a coordinate with such times must declare."""
        declared = {"units": self.units, "calendar": self.calendar}
        return {name: text for name, text in declared.items() if text}

    @property
    def unit(self) -> str:
        """The unit of the `intervals`."""
        return "s" if self.by_run[0].dtype.kind in "Mm" else _unit(self.units)

    def intervals(self, unit: str = "") -> list[Floats]:
        """For each run, the time from each frame to the next, in `unit` if that is known."""
        return [self._per(unit) * np.diff(as_elapsed(times)) for times in self.by_run]

    def at(self, frames: Indices) -> "Times":
        """Each run's times at some of its frames, which have the shape (run, frame)."""
        kept = [times[own] for times, own in zip(self.by_run, frames, strict=True)]
        return replace(self, by_run=kept)

    def continued(self, intervals: Floats, unit: str) -> "Times":
        """Each run's times, and then those after further `intervals` of shape (step,)."""
        elapsed = np.cumsum(intervals) / self._per(unit)
        if self.by_run[0].dtype.kind in "Mm":
            elapsed = np.round(1e6 * elapsed).astype("timedelta64[us]")
        later = [np.concatenate([times, times[-1] + elapsed]) for times in self.by_run]
        return replace(self, by_run=later)

    def find(self, run: int, wanted: "Times") -> Indices:
        """The frame of a run at each of its two or more `wanted` times, or −1 where it has none."""
        own, units = self.by_run[run], self._units_of_numbers
        held, asked = self._as_numbers(run, units), wanted._as_numbers(run, units)
        nearest = np.searchsorted((held[:-1] + held[1:]) / 2, asked)
        # Single precision cannot hold small steps far from zero.
        rounding = np.spacing(abs(own).max()) if own.dtype.kind == "f" else 0
        is_same = abs(held[nearest] - asked) <= _SAME_TIME * np.diff(asked).min() + rounding
        return np.where(is_same, nearest, -1)

    def describe(self, run: int, frame: int) -> str:
        """One time with its units, for a message."""
        time = self.by_run[run][frame]
        return f"{time:g} {self.units}".strip() if time.dtype.kind in "iuf" else str(time)

    @property
    def _units_of_numbers(self) -> str:
        return {"M": f"s since {_EPOCH}", "m": "s"}.get(self.by_run[0].dtype.kind, self.units)

    def _as_numbers(self, run: int, units: str) -> Floats:
        """A run's times in some `units`, which may count from another date."""
        times = self.by_run[run]
        if times.dtype.kind in "Mm":
            times = (times - _EPOCH if times.dtype.kind == "M" else times) / np.timedelta64(1, "s")
        own, other = (each.partition(" since ")[2] for each in (self._units_of_numbers, units))
        offset = 0.0
        if own and other and own != other:
            offset = self._seconds_between(other, own) / (_seconds_in(_unit(units)) or np.nan)
        return np.asarray(self._per(units) * times.astype(float) + offset)

    def _seconds_between(self, earlier: str, later: str) -> float:
        try:
            first, second = (pd.to_datetime(text, utc=True) for text in (earlier, later))
        except ValueError:
            first = second = None
        if first is None or self.calendar not in _USUAL_CALENDARS:
            raise BanachError(
                f"times that count from {earlier!r} cannot be matched with those from {later!r}",
                hint="store all of them in the same units",
            )
        return float((second - first).total_seconds())

    def _per(self, unit: str) -> float:
        """How many of `unit` make one of its own. If either is not declared, they are the same."""
        own, other = _seconds_in(self.unit), _seconds_in(_unit(unit))
        if own and other:
            return own / other
        check_units(self.unit, _unit(unit), "the time")
        return 1.0


def mean_step(times: Times, unit: str, *, may_be_uneven: bool) -> float:
    """The mean time between two frames, in `unit` if that is known. Unfit times are refused."""
    steps = np.concatenate(times.intervals(unit))
    typical = float(np.median(steps))
    if not np.all(steps > 0):
        raise BanachError(
            "expected the times of a run to rise, found one that is repeated, earlier or missing",
            hint='leave it out with `select`, as in {time: "1:"}, or repair the times',
        )
    if not (may_be_uneven or np.all(np.abs(steps - typical) <= JITTER * typical)):
        raise UnevenTimesError(
            f"the times are not evenly spaced: their steps run from {steps.min():g} to "
            f"{steps.max():g}, and the model learns a step of one length",
            hint="set data.uneven to true, which makes each step's length an input; or choose "
            'evenly spaced times with `select`, as in {time: "10:"}',
        )
    return float(steps.mean())


def _unit(units: str) -> str:
    return units.partition(" since")[0]


def _seconds_in(unit: str) -> float | None:
    spellings = (unit, unit.lower().removesuffix("s"))
    known = (name for name in _SECONDS if name in spellings or same_units(unit, name))
    return _SECONDS.get(next(known, ""))
