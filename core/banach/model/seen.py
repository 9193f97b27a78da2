"""Recognises the pairs that a model has seen, so that no score or interval rests on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from banach.data.functions import Functions
from banach.data.pairs import Pairs
from banach.data.rounding import Rounding
from banach.data.splits import Splits
from banach.geometry.grids import Floats
from banach.model.probes import Probes
from banach.spec.model import Spec

#: A mesh with fewer of the probes' places than this says too little.
_LEAST_PLACES = 3
#: Pairs that differ by less than this share of their size may well have the same hash.
_LEAST_SPREAD = 1e-5


@final
@dataclass(frozen=True, eq=False)
class Sketch:
    """A little of each pair that one training run saw.

    A pair is a copy if its hash is known, or if its values at the probes differ from a known
    pair's by no more than the rounding that their digits show. So a copy is found after it is
    saved with fewer digits, in another precision or on a nesting grid, while a close neighbour
    in a parameter sweep is not taken for one.

    Attributes:
        fingerprints: Each pair's hash.
        probes: The values of the `inputs` and the `outputs`. A model of format 1 has none.
    """

    fingerprints: NDArray[np.uint64]
    probes: Mapping[str, Probes]

    @classmethod
    def all_of(cls, splits: Splits, spec: Spec) -> list[Self]:
        """Sketches of what fits, trains or chooses the weights: unsolved inputs, then pairs."""
        sketches = []
        if splits.unsolved is not None:
            sketches.append(cls._of(splits.unsolved.as_pairs, ["inputs"], spec))
        if used := [each for each in (splits.training, splits.validation, splits.fitting) if each]:
            # With noise added, the outputs are not those that a copy would have.
            sides = ["inputs"] if spec.data.output_noise else ["inputs", "outputs"]
            sketches.append(cls._of(used, sides, spec))
        return sketches

    @classmethod
    def _of(cls, used: Sequence[Pairs], sides: Sequence[str], spec: Spec) -> Self:
        probes = {}
        for side in sides:
            first = Probes.of(getattr(used[0], side), spec.hardware.dtype)
            rest = [first.read(getattr(pairs, side)) for pairs in used[1:]]
            values = np.concatenate([first.values, *rest], dtype=first.values.dtype)
            probes[side] = Probes(first.places, first.reach, values)
        return cls(np.concatenate([pairs.fingerprints for pairs in used]), probes)

    def has_hash(self, hashes: NDArray[np.uint64]) -> NDArray[np.bool_]:
        """Whether each hash is a known pair's, if hashes can tell the known pairs apart.

        They are taken in single precision, so they cannot where all is like 101325 ± 0.001.
        """
        # Probes that do not vary at all say nothing of the values between them.
        varying = [each.values for each in self.probes.values() if _spread(each.values).any()]
        if varying and not any(map(_varies_in_float32, varying)):
            return np.zeros(len(hashes), bool)
        return np.isin(hashes, self.fingerprints)

    def originals(self, sets: Sequence[Pairs]) -> tuple[NDArray[np.bool_], NDArray[np.uint64]]:
        """For each pair of `sets`, which share their meshes: is it a copy, and of which hash."""
        hashes = np.concatenate([pairs.fingerprints for pairs in sets])
        is_copy = self.has_hash(hashes)
        if is_copy.all() or not self.probes:
            return is_copy, hashes
        columns = []
        for side, probes in self.probes.items():
            functions = [getattr(pairs, side) for pairs in sets]
            shared = probes.found_on(functions[0].mesh)
            if shared.sum() < min(_LEAST_PLACES, len(shared)):
                return is_copy, hashes
            columns.append(_columns(probes, functions, shared))
        known, given, tolerance = (np.hstack(each) for each in zip(*columns, strict=True))

        # Sorted by its most varied column, only a short run of the known pairs is near each pair.
        varieties = [len(np.unique(column)) for column in known.T]
        key = int(np.argmax(varieties))
        order = np.argsort(known[:, key])
        starts = np.searchsorted(known[order, key], given[:, key] - tolerance[:, key], "left")
        stops = np.searchsorted(known[order, key], given[:, key] + tolerance[:, key], "right")
        for number in np.flatnonzero(~is_copy & (stops > starts)):
            near = order[starts[number] : stops[number]]
            agrees = (abs(known[near] - given[number]) <= tolerance[number]).all(axis=1)
            matches = np.unique(self.fingerprints[near[agrees]])
            # Where it agrees with several known pairs, the probes cannot tell pairs apart.
            if len(matches) == 1:
                is_copy[number] = True
                hashes[number] = matches[0]
        return is_copy, hashes


def _spread(values: Floats) -> Floats:
    """The range of each channel at each place, over the samples."""
    return np.asarray(np.ptp(np.nan_to_num(values), axis=0))


def _varies_in_float32(values: Floats) -> bool:
    single = np.finfo(np.float32)
    sizes = abs(np.nan_to_num(values)).max(axis=0)
    is_in_range = (single.tiny < sizes) & (sizes < single.max)
    return bool(np.any(is_in_range & (_spread(values) > _LEAST_SPREAD * sizes)))


def _columns(
    probes: Probes, sets: Sequence[Functions], shared: NDArray[np.bool_]
) -> tuple[Floats, Floats, Floats]:
    """The known values, the given ones and how far those may be off, each with a row by pair."""
    known = probes.values
    given = np.concatenate([probes.read(functions) for functions in sets])
    tolerance = np.maximum(Rounding.of(known).error_at(given), Rounding.of(given).error_at(given))

    def as_rows(values: Floats) -> Floats:
        return np.nan_to_num(values[..., shared]).reshape(len(values), -1).astype(float)

    return as_rows(known), as_rows(given), as_rows(tolerance)


@final
@dataclass(frozen=True, eq=False)
class Seen:
    """The pairs that shaped a model's weights.

    Attributes:
        sketches: One for each training run: the earliest parent's first, and the model's own last.
            A run with unsolved inputs has another for those, before that of its pairs.
    """

    sketches: tuple[Sketch, ...]

    @property
    def own(self) -> Sketch:
        """The sketch of the model's own training run."""
        return self.sketches[-1]

    @property
    def fingerprints(self) -> NDArray[np.uint64]:
        """The hashes of all of them."""
        return np.concatenate([sketch.fingerprints for sketch in self.sketches])

    def includes(self, *sets: Pairs) -> NDArray[np.bool_]:
        """For each pair of the sets, which share their meshes, whether it is a copy of one seen."""
        return np.asarray(np.any([each.originals(sets)[0] for each in self.sketches], axis=0))

    def to_arrays(self) -> dict[str, Any]:
        arrays: dict[str, Any] = {}
        for run, sketch in enumerate(self.sketches):
            arrays[f"{run}.fingerprints"] = sketch.fingerprints
            for side, probes in sketch.probes.items():
                arrays[f"{run}.{side}.places"] = probes.places
                arrays[f"{run}.{side}.reach"] = probes.reach
                arrays[f"{run}.{side}.values"] = probes.values
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        sketches: list[Sketch] = []
        for run in range(sum(name.endswith(".fingerprints") for name in arrays)):
            probes = {}
            for side in ("inputs", "outputs"):
                if f"{run}.{side}.values" in arrays:
                    parts = (f"{run}.{side}.{part}" for part in ("places", "reach", "values"))
                    probes[side] = Probes(*(arrays[name] for name in parts))
            sketches.append(Sketch(arrays[f"{run}.fingerprints"], probes))
        return cls(tuple(sketches))
