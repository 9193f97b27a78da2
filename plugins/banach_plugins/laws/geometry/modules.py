"""The tests of the laws about where functions are sampled."""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp
import numpy as np

from banach import Field, Grid, PointSet, Sampled
from banach.components import Case
from banach.data import Functions
from banach.geometry import Floats, Mesh
from banach.spaces import Domain
from banach.testing import (
    Subject,
    assert_close,
    coordinates_at,
    mesh_of,
    scattered,
    stretched,
    values_of,
)

#: By the number of axes, the shapes of ever finer grids. Each size doubles and changes between odd
#: and even at every step, so that a fault on only one of the two never fades.
_FINER_SHAPES: dict[int, list[tuple[int, ...]]] = {
    1: [(61,), (128,), (257,), (512,), (1021,), (2048,)],
    2: [(23, 24), (48, 47), (97, 96), (192, 191), (383, 384)],
    3: [(11, 12, 13), (22, 23, 26), (43, 46, 53), (86, 91, 104)],
}
#: A change this small, beside the effect of using another input, counts as converged.
_CONVERGED = 1e-4
#: By the number of axes, the cells on each axis of ever finer graded meshes.
_GRADED_CELLS = {1: (64, 128, 256, 512, 1024), 2: (24, 48, 96, 192), 3: (12, 24, 48)}
#: Interpolation from scattered points may be only first-order, and its error then halves.
_REMESHING_GAIN = 1.5

#: The points on each axis of the queries that differ from the training outputs' mesh.
_QUERY_SHAPE = (7, 6, 5)
#: A distance, as a fraction of an axis, that is more than rounding and changes no smooth function.
_NUDGE = 1e-12


def check_refinement(subject: Subject, case: Case) -> None:
    space = subject.site.input

    def output(shape: tuple[int, ...], other: int = 0) -> Floats:
        return _comparable(subject(subject.example(case, mesh_of(space, shape), other=other)))

    shapes = _FINER_SHAPES[space.domain.dimension]
    outputs = [output(shape) for shape in shapes[:2]]
    effect_of_input = np.linalg.norm(output(shapes[1], other=1) - outputs[1])
    negligible = _CONVERGED * effect_of_input + 1e-10 * np.linalg.norm(outputs[1])
    # A first-order error halves with each step, and a second-order one quarters.
    gain = 1.4 if _is_first_order(subject) else 2.6
    for shape in shapes[2:]:
        outputs.append(output(shape))
        before = np.linalg.norm(outputs[-2] - outputs[-3])
        change = np.linalg.norm(outputs[-1] - outputs[-2])
        if change <= negligible or change <= before / gain:
            return
    raise AssertionError(
        f"from a grid of {shapes[-3]} to {shapes[-2]} the output changes by {before:.2g}, and "
        f"from there to {shapes[-1]} by {change:.2g}, which should be at most {before / gain:.2g}"
    )


def check_remeshing(subject: Subject, case: Case) -> None:
    domain = subject.site.input.domain

    def output(cells: int, *, mirrored: bool, other: int = 0) -> Floats:
        mesh = _graded(domain, cells, mirrored=mirrored)
        return _comparable(subject(subject.example(case, mesh, other=other)))

    sizes = _GRADED_CELLS[domain.dimension]
    first = output(sizes[0], mirrored=False)
    effect_of_input = np.linalg.norm(output(sizes[0], mirrored=False, other=1) - first)
    negligible = _CONVERGED * effect_of_input + 1e-10 * np.linalg.norm(first)
    gaps = [np.linalg.norm(output(sizes[0], mirrored=True) - first)]
    for cells in sizes[1:]:
        gaps.append(np.linalg.norm(output(cells, mirrored=True) - output(cells, mirrored=False)))
        if gaps[-1] <= negligible or gaps[-1] <= gaps[0] / _REMESHING_GAIN ** (len(gaps) - 1):
            return
    raise AssertionError(
        f"on two meshes that are refined in different places, the outputs differ by {gaps[0]:.2g} "
        f"with {sizes[0]} cells on each axis, and still by {gaps[-1]:.2g} with {sizes[-1]}: does "
        "every sum over the points use their weights?"
    )


def _graded(domain: Domain, cells: int, *, mirrored: bool) -> PointSet:
    """The centres of cells that are three times finer in one half of each axis, in random order."""
    lengths = np.repeat([2 / 3, 2], [3 * cells // 4, cells // 4]) / cells
    if mirrored:
        lengths = lengths[::-1]
    centres = np.cumsum(lengths) - lengths / 2
    indices = np.indices((cells,) * domain.dimension).reshape(domain.dimension, -1)
    indices = np.random.default_rng(0).permutation(indices, axis=1)
    coordinates = coordinates_at(domain, centres[indices])
    return PointSet(domain, jnp.asarray(coordinates), jnp.asarray(lengths[indices].prod(axis=0)))


def _is_first_order(subject: Subject) -> bool:
    """Whether some field on the way has quadrature weights that are only first-order accurate."""
    for stage in subject.stages or [subject]:
        for space in (stage.site.input, stage.site.output):
            if not isinstance(space, Field):
                continue
            if space.layout == "points":
                return True
            if any(axis.placement == "left" and not axis.periodic for axis in space.domain.axes):
                return True
    return False


def _comparable(output: Any) -> Floats:
    """Numbers that describe an output, and that mean the same whichever mesh the input had."""
    values = values_of(output)
    if not isinstance(output, Sampled):
        return values
    mesh = output.mesh
    if isinstance(mesh, Grid):
        inside = Domain(tuple(replace(axis, placement="cells") for axis in mesh.domain.axes))
        return values_of(Functions(values[None], mesh).on(Grid.of(inside, 7)).values)
    if mesh.is_fixed:
        return values
    # The points are the input's own, so compare integrals against a few cosines.
    cosines = np.cos(np.outer(np.arange(8), np.sum(np.asarray(mesh.fractions), axis=0)))
    return np.asarray(values * np.asarray(mesh.weights) @ cosines.T)


def check_shift_equivariance(subject: Subject, case: Case) -> None:
    grid = Grid(subject.site.input.domain, tuple(case["shape"]))
    cells = [axis.cells(points) for axis, points in grid.axes]
    steps = np.array([case["cells"] if axis.periodic else 0 for axis in grid.domain.axes])
    query = _grid_with_cells(subject.site.output.domain, cells)

    def output(shift: Any) -> Any:
        assert subject.functions is not None
        values = subject.functions.values(grid, case["seed"], case["waves"], shift)
        return subject(Sampled(jnp.asarray(values), grid), query)

    unmoved = output(0)
    expected = values_of(unmoved)
    for index, (axis, points) in enumerate(unmoved.grid.axes):
        if axis.periodic:
            origins = (np.arange(points) - steps[index]) % cells[index]
            expected = expected.take(origins, axis=index + 1)
    what = f"the output does not follow a shift of {case['cells']} cells"
    assert_close(output(steps / cells), expected, what)


def _grid_with_cells(domain: Domain, cells: list[int]) -> Grid:
    shape = []
    for axis, count in zip(domain.axes, cells, strict=True):
        shape.append(count + 1 if axis.placement == "nodes" else count)
    return Grid(domain, tuple(shape))


def check_point_order(subject: Subject, case: Case) -> None:
    points = scattered(Grid(subject.site.input.domain, subject.shapes[0]))
    order = np.random.default_rng(case["seed"]).permutation(points.size)
    shuffled = PointSet(points.domain, points.coordinates[:, order], points.weights[order])
    expected = subject(subject.example(case, points))
    found = subject(subject.example(case, shuffled))
    # A decoder answers at its query, but an earlier stage may answer at the input's own points.
    is_at_points = isinstance(expected, Sampled) and isinstance(expected.mesh, PointSet)
    if is_at_points and subject.name in ("encoder", "approximator"):
        expected = values_of(expected)[:, order]
    assert_close(found, expected, "the output changes with the order of the points", 1e-6)


def check_query_independence(subject: Subject, case: Case, tolerance: float) -> None:
    """Compare the answer to each of several queries with one answer at all their points."""
    latent = subject.example(case)
    domain = subject.site.output.domain
    queries = _queries(subject)
    places = [np.reshape(query.fractions, (domain.dimension, -1)) for query in queries.values()]

    def at_all_places(nudge: float) -> list[Floats]:
        fractions = np.clip(np.concatenate(places, axis=1) + nudge, 0, 1)
        points = PointSet.equally_weighted(domain, jnp.asarray(coordinates_at(domain, fractions)))
        ends = np.cumsum([query.size for query in queries.values()])
        return np.split(values_of(subject(latent, points)), ends[:-1], axis=1)

    # Where a function jumps, rounding picks the side, so the value on either side is right.
    sides = zip(at_all_places(-_NUDGE), at_all_places(_NUDGE), strict=True)
    for (name, query), (below, above) in zip(queries.items(), sides, strict=True):
        found = values_of(subject(latent, query)).reshape(len(below), -1)
        expected = np.where(abs(found - below) < abs(found - above), below, above)
        what = f"the values on {name} differ from those at the same places as points"
        assert_close(found, expected, what, tolerance)


def _queries(subject: Subject) -> dict[str, Mesh]:
    domain = subject.site.output.domain
    grid = Grid(domain, _QUERY_SHAPE[: domain.dimension])
    coordinates = np.asarray(scattered(grid).coordinates)
    return {
        "the training outputs' mesh": subject.site.sampling.output,
        "an even grid": grid,
        "a stretched grid": stretched(grid),
        "a fixed set of points": PointSet.equally_weighted(domain, coordinates, is_fixed=True),
    }
