"""Prediction intervals by split conformal prediction, and where they were calibrated."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from banach.data.pairs import Pairs
from banach.errors import BanachError
from banach.geometry.grids import Floats
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh
from banach.model.named_arrays import mesh_from_arrays, mesh_to_arrays, prefixed, section
from banach.spaces.domains import Domain

CALIBRATE_HINT = "call model.calibrate(data) in Python, with pairs that the model has not seen"
#: The levels at which the bands of a rollout are kept. Any other takes the next one up.
STEP_LEVELS = np.array([*np.arange(1, 100) / 100, 0.995, 0.999])


@final
@dataclass(frozen=True)
class OwnPoints:
    """Stands for a mesh, where each sample had points of its own.

    Attributes:
        fewest: The fewest points of any sample.
        most: The most.
        are_the_inputs: Whether these are outputs that sat at their inputs' points.
    """

    fewest: int
    most: int
    are_the_inputs: bool = False


def supports_of(*sets: Pairs) -> tuple[Mesh | OwnPoints, Mesh | OwnPoints]:
    """Where the inputs, and the outputs, of some like sets of pairs sit."""
    inputs = [pairs.inputs.mesh for pairs in sets]
    outputs = [pairs.outputs.mesh for pairs in sets]
    are_the_inputs = False
    if isinstance(inputs[0], PointSet) and isinstance(outputs[0], PointSet):
        are_the_inputs = np.array_equal(inputs[0].coordinates, outputs[0].coordinates, True)
    return _support(inputs, are_the_inputs=False), _support(outputs, are_the_inputs=are_the_inputs)


def _support(meshes: list[Mesh], *, are_the_inputs: bool) -> Mesh | OwnPoints:
    if not meshes[0].per_sample:
        return meshes[0]
    counts = np.concatenate([np.count_nonzero(mesh.weights, axis=1) for mesh in meshes])
    return OwnPoints(int(counts.min()), int(counts.max()), are_the_inputs)


@final
@dataclass(frozen=True)
class Uncalibrated:
    """Stands for the intervals of a model that has none.

    Attributes:
        reason: Why, as the end of a sentence.
    """

    reason: str


EDITED = Uncalibrated("it was edited after it was calibrated")


@final
@dataclass(frozen=True, eq=False)
class Intervals:
    """Bands of constant width around a prediction, each of which holds the whole true output.

    Attributes:
        levels: The chance that each band holds, rising, of shape (band,).
        half_widths: Of shape (band, channel).
        groups: The number of independent samples behind them. A trajectory counts as one.
        input: Where the calibration pairs' inputs sat.
        output: Where their outputs sat.
        operator_digest: The hash of the operator that they hold for.
        by_step: If they were calibrated on whole runs, the half-widths after each step of a
            rollout, of shape (level, step, channel), at the `STEP_LEVELS`.
    """

    levels: Floats
    half_widths: Floats
    groups: int
    input: Mesh | OwnPoints
    output: Mesh | OwnPoints
    operator_digest: str
    by_step: Floats | None = None

    def at_level(self, level: float) -> Floats:
        """The half-widths, by channel, of the narrowest band that holds with chance `level`."""
        band = int(np.searchsorted(self.levels, level - 1e-9))
        if band < len(self.levels):
            return np.array(self.half_widths[band])
        needed = math.ceil(level / (1 - level) - 1e-6)
        message = f"a level of {level:g} needs {needed} calibration samples, found {self.groups}"
        if self.groups < len(self.levels):
            message += " (the steps of a trajectory, or the copies of a pair, count as one)"
        raise BanachError(
            message,
            hint="lower the level, train with more samples or a larger training.calibration, or "
            + CALIBRATE_HINT,
        )

    def for_steps(self, level: float, steps: int) -> Floats:
        """The half-widths after each step of a rollout, of shape (step, channel)."""
        one_step = self.at_level(level)
        if self.by_step is None or level > STEP_LEVELS[-1]:
            if steps == 1:
                return one_step[None]
            raise BanachError(
                f"this interval holds for one step only, found {steps} steps",
                hint="leave out the steps or the interval, or calibrate on whole trajectories",
            )
        row = np.searchsorted(STEP_LEVELS, level - 1e-9)
        self.at_level(float(STEP_LEVELS[row]))  # refuses, if that level needs more runs
        widths = np.maximum(self.by_step[row], one_step)
        horizon = int(np.isfinite(widths).all(axis=1).sum())
        if steps <= horizon:
            return np.asarray(widths[:steps])
        cause = "too many calibration runs have blown up or ended"
        if horizon == len(widths):
            cause = "no calibration run goes on"
        raise BanachError(
            f"a level of {level:g} is calibrated for {horizon} steps, after which {cause}, and "
            f"{steps} were asked for",
            hint="ask for fewer steps, leave out the interval, or calibrate on longer runs",
        )

    def to_arrays(self) -> dict[str, Any]:
        arrays: dict[str, Any] = {
            "levels": self.levels,
            "half_widths": self.half_widths,
            "groups": np.array([self.groups], np.int64),
        }
        if self.by_step is not None:
            arrays["by_step"] = self.by_step
        for side, support in (("input", self.input), ("output", self.output)):
            if isinstance(support, OwnPoints):
                numbers = [support.fewest, support.most, support.are_the_inputs]
                arrays[f"{side}.own_points"] = np.array(numbers, np.int64)
            else:
                arrays |= prefixed(side, mesh_to_arrays(support))
        return arrays

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Any], domains: tuple[Domain, Domain], operator_digest: str
    ) -> Self:
        """The inverse of `to_arrays`, given the input's and the output's domain."""

        def support(side: str, domain: Domain) -> Mesh | OwnPoints:
            if f"{side}.own_points" not in arrays:
                return mesh_from_arrays(section(side, arrays), domain)
            fewest, most, are_the_inputs = arrays[f"{side}.own_points"].tolist()
            return OwnPoints(fewest, most, bool(are_the_inputs))

        return cls(
            levels=arrays["levels"],
            half_widths=arrays["half_widths"],
            groups=int(arrays["groups"][0]),
            input=support("input", domains[0]),
            output=support("output", domains[1]),
            operator_digest=operator_digest,
            by_step=arrays.get("by_step"),
        )


def independent_groups(pairs: Pairs) -> NDArray[Any]:
    """A label for each pair, which pairs that depend on each other share.

    If the source gives no groups, copies of a pair make one. So does a chain in which one pair's
    output is another's input, as a trajectory's steps are.
    """
    if pairs.groups is not None:
        return pairs.groups
    inputs, outputs = pairs.inputs.summary.digest, pairs.outputs.summary.digest
    follows, leads = np.isin(inputs, outputs), np.isin(outputs, inputs)
    if not follows.any():
        return pairs.fingerprints
    # A graph that joins each pair to the states that it shares with another.
    hashes = pairs.fingerprints
    ends = [hashes, hashes[follows], hashes[leads]], [hashes, inputs[follows], outputs[leads]]
    names, nodes = np.unique([np.concatenate(each) for each in ends], return_inverse=True)
    starts, stops = nodes.reshape(2, -1)
    graph = coo_array((np.ones(len(starts)), (starts, stops)), shape=(len(names), len(names)))
    return np.asarray(connected_components(graph, directed=False)[1][starts[: len(pairs)]])


def conformal_bands(errors: Floats, scales: Floats, labels: NDArray[Any]) -> tuple[Floats, Floats]:
    """Split conformal prediction, with a pair's largest scaled error as its score.

    Pairs of one group, such as a trajectory's steps, are not independent. So each of the K groups
    has the weight 1 / (K + 1), which its pairs share, and a band's level is the weight of the pairs
    that it holds. It then holds for a random pair of a new group with at least that chance.

    Args:
        errors: Each pair's largest error, of shape (pair, channel).
        scales: Each channel's deviation in training, of shape (channel,).
        labels: Each pair's group, of shape (pair,).

    Returns:
        The `levels` and `half_widths` of `Intervals`, with one band for each pair.
    """
    varies = scales > 0
    scores = (errors[:, varies] / scales[varies]).max(axis=1, initial=0)
    _, group, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    order = np.argsort(scores)
    levels = np.cumsum(1 / sizes[group[order]]) / (len(sizes) + 1)
    # A channel that never varied has no scale, so its band holds every error that was seen.
    half_widths = np.where(varies, scores[order, None] * scales, errors.max(axis=0, initial=0))
    return levels, half_widths
