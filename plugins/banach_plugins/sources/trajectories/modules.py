"""Opens the files of some trajectories."""

from collections.abc import Mapping, Sequence

from banach.components import KnownArray, Problem, StoredArray
from banach.data import Trajectories
from banach.errors import under_key
from banach.io import Known, LabelledArray, LabelledPoints, align_runs, read_trajectories


def read_files(
    states: Sequence[StoredArray],
    known: Mapping[str, Sequence[KnownArray]],
    problem: Problem,
    *,
    by_name: bool,
    stream: bool | None,
) -> Trajectories:
    """The runs in a spec's `states`, with its `parameters`, `static` fields and `forcing`."""
    with under_key("states"):
        stored_points = next((array.points for array in states if array.points), None)
        with under_key("points"):
            points = stored_points and LabelledPoints.stored(stored_points)
        runs = align_runs(_opened(states), problem.output, points, by_name=by_name, stream=stream)
    opened = {}
    for role, arrays in known.items():
        with under_key(role):
            pairs = zip(_opened(arrays), arrays, strict=True)
        opened[role] = [Known(array, stored.channel_names) for array, stored in pairs]
    return read_trajectories(runs, opened, problem)


def _opened(arrays: Sequence[StoredArray | KnownArray]) -> list[LabelledArray]:
    opened = []
    for index, array in enumerate(arrays):
        with under_key(*([index] if len(arrays) > 1 else [])):
            opened.append(LabelledArray.stored(array))
    return opened
