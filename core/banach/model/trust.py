"""Gives a model's prediction intervals where its calibration vouches for them, and only there."""

import numpy as np
from scipy.spatial import KDTree

from banach.errors import BanachError
from banach.geometry.grids import Floats, Grid
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh
from banach.model.edits import digest_of
from banach.model.intervals import CALIBRATE_HINT, EDITED, Intervals, OwnPoints, Uncalibrated
from banach.model.metadata import Metadata
from banach.operator.operator import Operator

#: Points this close, as a fraction of the box, are the same point in another precision.
_SAME_POINT = 2e-6
#: A cloud may have this many times more, or fewer, points than any known one.
_MARGIN = 1.25
_MESH_HINT = (
    "leave out the interval, predict on the calibrated mesh, or call model.calibrate(data) in "
    "Python with pairs on this one"
)


def intervals_of(operator: Operator, metadata: Metadata) -> Intervals | Uncalibrated:
    """The model's intervals, unless it has none or has been edited since they were calibrated."""
    intervals = metadata.intervals
    if isinstance(intervals, Intervals) and intervals.operator_digest != digest_of(operator):
        return EDITED
    return intervals


def half_widths(operator: Operator, metadata: Metadata, level: float) -> Floats:
    """`half_widths_at` the meshes that the model was calibrated on."""
    return _widths(_calibrated(operator, metadata, level), level, None)


def half_widths_at(
    operator: Operator,
    metadata: Metadata,
    level: float,
    input_mesh: Mesh,
    query: Mesh,
    steps: int | None = None,
) -> Floats:
    """The half-widths of a band that holds the whole true output with the chance `level`.

    Args:
        operator: The model's operator.
        metadata: Its metadata.
        level: Between 0 and 1, such as 0.9.
        input_mesh: Where the inputs sit. It must be the calibration pairs' mesh.
        query: Where the outputs are wanted: the calibration pairs' points, or some of them.
        steps: The steps of a rollout. Each has a band of its own.

    Returns:
        An array of shape (channel,) or, with steps, (step, channel).

    Raises:
        BanachError: Wherever the calibration does not vouch for the band.
    """
    intervals = _calibrated(operator, metadata, level)
    widths = _widths(intervals, level, steps)
    if not _is_like(input_mesh, intervals.input):
        raise BanachError(
            f"the intervals were calibrated for inputs on {_described(intervals.input)}, "
            f"and do not hold for inputs on {_other(input_mesh, intervals.input)}",
            hint=_MESH_HINT,
        )
    if not _is_within(query, intervals.output, input_mesh):
        raise BanachError(
            f"the intervals were calibrated for outputs on {_described(intervals.output)}, "
            f"and do not hold on {_other(query, intervals.output)}",
            hint=_MESH_HINT,
        )
    return widths


def _widths(intervals: Intervals, level: float, steps: int | None) -> Floats:
    by_step = intervals.for_steps(level, steps or 1)
    return by_step[0] if steps is None else by_step


def _calibrated(operator: Operator, metadata: Metadata, level: float) -> Intervals:
    if not 0 < level < 1:
        raise BanachError(f"expected a level between 0 and 1, such as 0.9, found {level:g}")
    intervals = intervals_of(operator, metadata)
    if isinstance(intervals, Uncalibrated):
        message = f"the model has no prediction intervals, since {intervals.reason}"
        raise BanachError(message, hint=CALIBRATE_HINT)
    return intervals


def _is_like(mesh: Mesh, calibrated: Mesh | OwnPoints) -> bool:
    if isinstance(calibrated, OwnPoints):
        return _counts_between(mesh, calibrated.fewest / _MARGIN, calibrated.most * _MARGIN)
    return all(
        each.size == calibrated.size and _contains(calibrated, each) and _contains(each, calibrated)
        for each in _fixed_meshes(mesh)
    )


def _is_within(query: Mesh, calibrated: Mesh | OwnPoints, input_mesh: Mesh) -> bool:
    if not isinstance(calibrated, OwnPoints):
        return all(_contains(calibrated, each) for each in _fixed_meshes(query))
    if not calibrated.are_the_inputs:
        return _counts_between(query, 0, calibrated.most * _MARGIN)
    if query is input_mesh:
        return True
    inputs, queries = _fixed_meshes(input_mesh), _fixed_meshes(query)
    if len(inputs) == len(queries):
        return all(map(_contains, inputs, queries))
    return all(_contains(whole, part) for whole in inputs for part in queries)


def _counts_between(mesh: Mesh, fewest: float, most: float) -> bool:
    if isinstance(mesh, Grid):
        return False
    counts = np.count_nonzero(mesh.weights, axis=-1)
    return bool(np.all((fewest <= counts) & (counts <= most)))


def _fixed_meshes(mesh: Mesh) -> list[Mesh]:
    if isinstance(mesh, PointSet) and mesh.per_sample:
        return [mesh.of_sample(sample) for sample in range(len(mesh.coordinates))]
    return [mesh]


def _contains(whole: Mesh, part: Mesh) -> bool:
    """Whether every point of one fixed mesh is a point of another."""
    dimension = whole.domain.dimension
    if isinstance(whole, Grid):
        for index in range(dimension):
            line = part.fractions_along(index) if isinstance(part, Grid) else part.fractions[index]
            if not _are_among(line[None], whole.fractions_along(index)[None]):
                return False
        return True
    return _are_among(part.fractions.reshape(dimension, -1), whole.fractions)


def _are_among(points: Floats, known: Floats) -> bool:
    """Both have the shape (dimension, point)."""
    distances, _ = KDTree(known.T).query(points.T)
    return bool(np.all(distances <= _SAME_POINT))


def _described(support: Mesh | OwnPoints) -> str:
    if not isinstance(support, OwnPoints):
        return f"a grid of {support}" if isinstance(support, Grid) else str(support)
    if support.are_the_inputs:
        return "each input's own points"
    return f"{support.fewest} to {support.most} points of each sample's own"


def _other(mesh: Mesh, calibrated: Mesh | OwnPoints) -> str:
    if _described(mesh) == _described(calibrated):
        return "as many points in other places"
    return _described(mesh)
