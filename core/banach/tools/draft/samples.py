"""Finds the axis that counts samples, in arrays whose labels do not say it."""

from collections.abc import Sequence
from typing import TypeAlias

import xarray as xr

from banach.errors import BanachError
from banach.io.entries import find_entry
from banach.tools.draft.coordinates import named_lines
from banach.tools.draft.evidence import UNRELATED
from banach.tools.draft.points import has_named_points
from banach.tools.draft.roles import MOST_CHANNELS, Layout, question

#: A way to count an array's samples: along an axis or, with None, one for each file.
Way: TypeAlias = int | None
#: For each array, some ways to count its samples.
Reading: TypeAlias = dict[Layout, list[Way]]

#: One axis is clearly rougher than another if it is so by this factor.
_CLEARLY = 1.5


def settle_samples(layouts: Sequence[Layout]) -> None:
    """Give the role `sample` to an axis of each array, unless each of its files is one sample.

    The samples' axis has the same length in all arrays. Where several do, it is the first if the
    values agree. A later axis needs more evidence, because sorted samples at scattered points look
    just like an array that has its samples last.
    """
    ways = {layout: _ways(layout) for layout in layouts}
    if any(len(each) != 1 for each in ways.values()):
        ways = _agreeing(ways)
    for layout, (way,) in ways.items():
        if way is not None:
            layout.roles[way] = "sample"
        # In pairs, a time that does not count the samples is an axis of the domain.
        for axis in layout.axes("time"):
            layout.roles[axis] = "space" if layout.array.shape[axis] > 1 else "single"


def _ways(layout: Layout) -> list[Way]:
    """The ways to count samples that the labels leave open."""
    array = layout.array
    if layout.axes("sample"):
        return [*layout.axes("sample")]
    if not array.in_several_files:
        ways: list[Way] = [axis for axis in layout.axes(None, "time") if array.shape[axis] > 1]
        return [] if array.stated_axes and not layout.axes("time") else ways
    times = layout.axes("time")
    if times and len(array.files) > 1 and not array.is_table:
        second = xr.DataArray(find_entry(array.files[1], array.key))
        name, first = array.data.dims[times[0]], array.coordinate_of(times[0])
        if first is not None and name in second.coords and not first.equals(second[name]):
            return [times[0]]  # the files continue one another
    return [None, *layout.axes(None)]


def _count(layout: Layout, way: Way) -> int:
    if way is None:
        return len(layout.array.files)
    return sum(shape[way] for shape in layout.array.shapes if way < len(shape))


def _agreeing(ways: Reading) -> Reading:
    """For each array, the one way that gives as many samples as the others have."""
    by_count: dict[int, Reading] = {}
    for layout, each in ways.items():
        for way in each:
            by_count.setdefault(_count(layout, way), {}).setdefault(layout, []).append(way)
    shared = {count: each for count, each in by_count.items() if len(each) == len(ways)}
    if not shared:
        return _by_file(ways)
    for is_unlikely in (_is_few, _is_placed):
        likely = {count: each for count, each in shared.items() if not is_unlikely(count, each)}
        shared = likely or shared

    readings = sorted(shared.values(), key=_roughness, reverse=True)
    reading = _clearest(readings) if len(readings) > 1 else readings[0]
    is_certain = any(len(each) == 1 for each in ways.values())
    chosen = {}
    for layout, each in (reading or {}).items():
        way = _roughest(layout, each)[0]
        if _is_proven(layout, each, is_certain=is_certain):
            chosen[layout] = [way]
    if len(chosen) < len(ways):
        raise _question([layout for layout in ways if layout not in chosen], readings)
    return chosen


def _by_file(ways: Reading) -> Reading:
    """With a file for each case, the source can name the cases that one side lacks."""
    if all(None in each or len(each) == 1 for each in ways.values()):
        return {layout: each[:1] for layout, each in ways.items()}
    shapes = ", ".join(f"{layout.array} has {layout.array.shape}" for layout in ways)
    raise BanachError(
        f"no axis that can count the samples has the same length in all shapes: {shapes}",
        hint="choose arrays with one entry for each sample; `banach inspect` lists them",
    )


def _is_few(count: int, reading: Reading) -> bool:
    """Whether so few entries are more likely channels. On the first axis, they are not."""
    return count <= MOST_CHANNELS and not _is_standard(reading)


def _is_placed(count: int, reading: Reading) -> bool:
    """Whether some array's file has coordinates for every one of its axes of this length."""
    for layout, ways in reading.items():
        if None not in ways and not layout.axes("sample"):
            vectors = len(named_lines(layout.array, count))
            if max(vectors, int(has_named_points(layout.array, count))) >= len(ways):
                return True
    return False


def _score(layout: Layout, way: Way) -> float:
    return UNRELATED if way is None else layout.array.roughness(way)


def _roughest(layout: Layout, ways: list[Way]) -> list[Way]:
    return sorted(ways, key=lambda way: _score(layout, way), reverse=True)


def _roughness(reading: Reading) -> float:
    """How unrelated the samples of a reading are, in the array where they are least so."""
    return min(_score(layout, _roughest(layout, ways)[0]) for layout, ways in reading.items())


def _clearest(readings: list[Reading]) -> Reading | None:
    """The first reading, which is the roughest, if it is standard and stands out."""
    best = readings[0]
    if any(None in ways for ways in best.values()):
        return best  # no axis within a file is rough
    along_axes = [each for each in readings if not any(None in ways for ways in each.values())]
    if len(along_axes) < 2 or not _is_standard(best):
        return None
    return best if _stands_out(_roughness(best), _roughness(along_axes[1])) else None


def _is_standard(reading: Reading) -> bool:
    """Whether every array has its samples first, or on an axis that is named for them."""
    return all(
        layout.first_axis in ways or layout.axes("sample") for layout, ways in reading.items()
    )


def _stands_out(roughness: float, other: float) -> bool:
    return roughness > max(UNRELATED, _CLEARLY * other)


def _is_proven(layout: Layout, ways: list[Way], *, is_certain: bool) -> bool:
    """Whether the roughest of the ways that give the right count is beyond doubt.

    Args:
        layout: The array.
        ways: Its ways that give the count.
        is_certain: Whether some array can have no other count.
    """
    best, *others = _roughest(layout, ways)
    if best is None or layout.axes("sample"):
        return True
    first, score = layout.first_axis, _score(layout, best)
    rest = [a for a in layout.axes(None) if a != best and layout.array.shape[a] > MOST_CHANNELS]
    rest_is_placed = all(
        layout.has_coordinates(axis) or has_named_points(layout.array, layout.array.shape[axis])
        for axis in rest
    )
    if others:
        return _stands_out(score, _score(layout, others[0])) and (best == first or rest_is_placed)
    if best == first or rest_is_placed:
        return True
    # Unequal numbers of inputs and outputs leave the points as the only axis that both have.
    first_is_rough = _score(layout, first) > UNRELATED
    if is_certain:
        return score > UNRELATED or not first_is_rough
    return score > UNRELATED and not first_is_rough


def _question(doubtful: list[Layout], readings: list[Reading]) -> BanachError:
    """Ask for the axes. Each example says when it is right, and the most likely comes first."""
    examples: dict[str, str] = {}
    sides = {layout.array.side for layout in doubtful}
    if len(readings) > 1 and not _stands_out(*map(_roughness, readings[:2])):
        readings = sorted(readings, key=_is_standard, reverse=True)
    for reading in readings:
        for rank in range(2):
            options, conditions = [], []
            for layout, ways in reading.items():
                ranked = _roughest(layout, ways)
                if ways[1:] and not _stands_out(*(_score(layout, way) for way in ranked[:2])):
                    ranked = ways
                way = ranked[min(rank, len(ways) - 1)]
                if layout.array.side in sides:
                    options.append(layout.option({} if way is None else {way: "sample"}))
                if layout in doubtful:
                    conditions.append(_condition(layout, way))
            examples.setdefault(" ".join(options), " and ".join(dict.fromkeys(conditions)))
    hints = [f"if {condition}, give {options}" for options, condition in examples.items()][:3]
    if len(hints) == 1:
        hints.insert(0, "if the samples are on the first axes, make their numbers equal")
    shapes = " and ".join(f"{layout.array} of shape {layout.array.shape}" for layout in doubtful)
    return question(f"cannot tell which axis counts the samples in {shapes}", hints)


def _condition(layout: Layout, way: Way) -> str:
    if way is None:
        return "each file is one sample"
    return f"axis {way} counts the {_count(layout, way)} samples"
