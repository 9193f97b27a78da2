"""Laws about where functions are sampled."""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp
import numpy as np

from banach import Field, Grid, Sampled
from banach.components import Case
from banach.data import Functions
from banach.geometry import Floats, PointSet
from banach.spaces import Domain
from banach.testing import Subject, assert_close, mesh_of, scattered, values_of

#: Each axis doubles and changes parity at every step, so a fault on one parity never fades.
_LADDERS: dict[int, list[tuple[int, ...]]] = {
    1: [(61,), (128,), (257,), (512,), (1021,), (2048,)],
    2: [(23, 24), (48, 47), (97, 96), (192, 191), (383, 384)],
    3: [(11, 12, 13), (22, 23, 26), (43, 46, 53), (86, 91, 104)],
}
#: A gap this small, beside the effect of changing the input, counts as converged.
_CONVERGED = 1e-4


def refinement(subject: Subject, case: Case) -> None:
    space = subject.site.input

    def output(shape: tuple[int, ...], other: int = 0) -> Floats:
        return _comparable(subject(subject.example(case, mesh_of(space, shape), other=other)))

    ladder = _LADDERS[space.domain.dimension]
    outputs = [output(shape) for shape in ladder[:2]]
    effect = np.linalg.norm(output(ladder[1], other=1) - outputs[1])
    negligible = _CONVERGED * effect + 1e-10 * np.linalg.norm(outputs[1])
    # A first-order error halves with each step, and a second-order one quarters.
    gain = 1.4 if _is_first_order(subject) else 2.6
    for shape in ladder[2:]:
        outputs.append(output(shape))
        before, gap = (np.linalg.norm(outputs[i] - outputs[i - 1]) for i in (-2, -1))
        if gap <= negligible or gap <= before / gain:
            return
    raise AssertionError(
        f"from a grid of {ladder[-3]} to {ladder[-2]} the output changes by {before:.2g}, and "
        f"from there to {ladder[-1]} by {gap:.2g}, which should be at most {before / gain:.2g}"
    )


def _is_first_order(subject: Subject) -> bool:
    sites = [each.site for each in subject.stages or [subject]]
    fields = [end for site in sites for end in (site.input, site.output) if isinstance(end, Field)]
    one_sided = (a.placement == "left" and not a.periodic for f in fields for a in f.domain.axes)
    return any(one_sided) or any(field.layout == "points" for field in fields)


def _comparable(output: Any) -> Floats:
    """Numbers that mean the same on every mesh."""
    if not isinstance(output, Sampled):
        return values_of(output)
    if not (mesh := output.mesh).is_fixed:
        tests = np.cos(np.outer(np.arange(8), np.sum(np.asarray(mesh.fractions), axis=0)))
        return np.asarray(values_of(output) * np.asarray(mesh.weights) @ tests.T)
    if isinstance(mesh, PointSet):
        return values_of(output)
    inside = Domain(tuple(replace(axis, placement="cells") for axis in mesh.domain.axes))
    return values_of(Functions(values_of(output)[None], mesh).on(Grid.of(inside, 7)).values)


def shift_equivariance(subject: Subject, case: Case) -> None:
    grid = Grid(subject.site.input.domain, tuple(case["shape"]))
    cells = [axis.cells(points) for axis, points in grid.axes]
    steps = case["cells"] * np.array([axis.periodic for axis in grid.domain.axes])
    domain = subject.site.output.domain
    query = Grid(domain, tuple(n - a.cells(0) for a, n in zip(domain.axes, cells, strict=True)))

    def output(shift: Any) -> Any:
        assert subject.functions is not None
        values = subject.functions.values(grid, case["seed"], case["waves"], shift)
        return subject(Sampled(jnp.asarray(values), grid), query)

    expected = values_of(still := output(0))
    for index, (axis, points) in enumerate(still.grid.axes):
        if axis.periodic:
            expected = expected.take((np.arange(points) - steps[index]) % cells[index], index + 1)
    what = f"the output does not follow a shift of {case['cells']} cells"
    assert_close(output(steps / cells), expected, what)


def point_order(subject: Subject, case: Case) -> None:
    points = scattered(Grid(subject.site.input.domain, subject.shapes[0]))
    order = np.random.default_rng(case["seed"]).permutation(points.size)
    shuffled = PointSet(points.domain, points.coordinates[:, order], points.weights[order])
    first, second = (subject(subject.example(case, mesh)) for mesh in (points, shuffled))
    if subject.name in ("encoder", "approximator") and isinstance(
        getattr(first, "mesh", 0), PointSet
    ):
        first = values_of(first)[:, order]
    assert_close(second, first, "the output changes with the order of the points", 1e-6)
