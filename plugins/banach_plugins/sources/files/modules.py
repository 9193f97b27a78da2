"""Reads pairs from files. Test files are by default laid out as the training files are."""

from collections.abc import Sequence

from banach import BanachError
from banach.components import Problem, StoredArray, StoredPoints
from banach.data import Pairs
from banach.errors import under_key
from banach.io import Aligned, is_unnamed, pair, read_functions, roughness

#: The inputs' arrays, and the outputs'.
Sides = tuple[Sequence[StoredArray], Sequence[StoredArray]]


def read_pairs(
    sides: Sides, trained: Sides, problem: Problem, *, stream: bool | None, by_name: bool
) -> Pairs:
    """Read and pair the inputs and the outputs.

    Args:
        sides: The arrays to read.
        trained: The training arrays, which supply the settings that `sides` leave out.
        problem: The two spaces.
        stream: Whether to leave the values on disk. With None, large sets are left.
        by_name: Whether cases are joined by name, where they have names.
    """
    stated = [array.axes for arrays in trained for array in arrays if array.axes]
    samples_are_later = any(axes[0] != "sample" for axes in stated)
    functions = []
    for side, arrays, models in zip(("input", "output"), sides, trained, strict=True):
        if len(arrays) == len(models):
            arrays = list(map(_like, arrays, models))
        space = getattr(problem, side)
        with under_key(side):
            if space.layout == "grid" and any(array.points for array in arrays):
                hint = "lay out the test data as the training data are"
                raise BanachError(f"expected no `points`, for {space}", hint=hint)
            aligned = read_functions(arrays, space, stream=stream, by_name=by_name)
            if arrays[0].axes is None:
                _check_square(aligned, samples_are_later)
        functions.append(aligned.functions)
    return pair(*functions, by_name=by_name)


def _like(array: StoredArray, trained: StoredArray) -> StoredArray:
    """A test array, with what it leaves out taken from the training array."""
    if array is trained:
        return array
    return array.model_copy(
        update={
            "axes": array.axes or trained.axes,
            "select": array.select or _within_samples(trained),
            "missing": trained.missing if array.missing is None else array.missing,
            "columns": array.columns or trained.columns,
            "coordinates": array.coordinates or trained.coordinates,
            "points": array.points or _points_beside(array, trained),
        }
    )


def _points_beside(array: StoredArray, trained: StoredArray) -> StoredPoints | None:
    """Points that were in the training values' file are looked for in the test values' file."""
    points = trained.points
    if points is None or points.file != trained.file:
        return None
    return points.model_copy(update={"file": array.file, "select": _within_samples(points)})


def _within_samples(array: StoredArray | StoredPoints) -> dict[str, int | str]:
    return {name: choice for name, choice in array.select.items() if name != "sample"}


def _check_square(aligned: Aligned, samples_are_later: bool) -> None:
    """With as many samples as points and no labels, a wrong order raises no other error."""
    functions, first = aligned.functions, aligned.arrays[0]
    shape = functions.values.shape
    is_labelled = first.labels.headers or not all(map(is_unnamed, first.labels.dimensions))
    if is_labelled or functions.is_streamed or len(shape) < 3 or shape[0] != shape[-1]:
        return
    by_sample, by_point = (roughness(functions.values, axis) for axis in (0, -1))
    if samples_are_later or 3 * by_sample < by_point:
        raise BanachError(
            f"the array has {shape[0]} entries on both its first and last axes, and its samples "
            "may well be on the last",
            hint="state its order, as in `axes: [x, sample]` or `axes: [sample, x]`",
        )
