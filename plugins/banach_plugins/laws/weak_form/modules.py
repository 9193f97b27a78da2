"""The test of the order of derivatives on meshes, by manufactured solutions."""

import math
from dataclasses import replace
from itertools import permutations
from operator import itemgetter
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from banach import Grid, PointSet, Sampled
from banach.components import Problem
from banach.data import Functions
from banach.geometry import CellMesh, Floats
from banach.operator import Discretisation
from banach.physics import (
    REST,
    Condition,
    Coordinate,
    Derivative,
    Input,
    Output,
    Physics,
    derivative,
    evaluate,
    expanded,
    subtract,
)
from banach.spaces import Domain
from banach_plugins.derivatives.weak.settings import OnMeshes

#: Cells along each axis of the coarser mesh, by the number of axes.
_CELLS = {1: 16, 2: 12, 3: 6}
#: A measured order may fall so far short, since the meshes are not yet fine.
_SLACK = 0.5
_ROUNDING = 1e-8


def check_order(derivatives: OnMeshes, problem: Problem, seed: int) -> None:
    assert problem.physics is not None
    physics = _manufactured(problem.physics, problem.input.channels)
    discretisation = derivatives.build(replace(problem, physics=physics))
    coarse = _CELLS[problem.output.domain.dimension]
    sizes, with_bump = zip(
        *(_residuals(discretisation, problem, seed, cells) for cells in (coarse, 2 * coarse)),
        strict=True,
    )
    assert with_bump[1] > 2 * sizes[1], "a wrong output has about the residual of the solution"
    if sizes[1] < _ROUNDING:
        return
    found = np.log2(sizes[0] / sizes[1])
    assert found > derivatives.order - _SLACK, (
        f"the residual of a smooth solution falls at the order {found:.1f}, not "
        f"{derivatives.order}: from {sizes[0]:.2g} to {sizes[1]:.2g}"
    )


def _manufactured(physics: Physics, inputs: int) -> Physics:
    """The equations, with further inputs: their sources, the outputs, and the outputs' slopes."""
    count, axis = len(physics.outputs), physics.space[0]

    def further(block: int, index: int) -> Input:
        return Input("", inputs + block * count + index, physics.space)

    equations = [
        replace(each, residual=subtract(each.residual, further(0, index)))
        for index, each in enumerate(physics.equations)
    ]
    conditions = []
    for output in physics.outputs:
        value, slope = further(1, output.channel), further(2, output.channel)
        on_rest = Condition(
            name="value",
            boundary=REST,
            axis=None,
            side=0,
            kind="dirichlet",
            channel=output.channel,
            residual=subtract(output, value),
            value=value,
        )
        on_face = replace(on_rest, name="slope", boundary=f"{axis}_max", axis=axis, side=1)
        residual = subtract(derivative(output, axis), slope)
        conditions += [on_rest, replace(on_face, kind="neumann", residual=residual, value=None)]
    return replace(physics, equations=tuple(equations), conditions=tuple(conditions))


def _residuals(
    discretisation: Discretisation, problem: Problem, seed: int, cells: int
) -> list[float]:
    """The residual's size for a plane wave in each channel, and with a bump added inside."""
    assert problem.physics is not None
    domain, physics = problem.output.domain, problem.physics
    mesh = _graded_mesh(domain, cells)
    weights = mesh.weights("point")
    points = PointSet(domain, mesh.points.T, weights / weights.sum(), is_fixed=True)
    rng, inputs = np.random.default_rng(seed), problem.input.channels
    directions = rng.uniform(1, 2, (inputs + len(physics.outputs), domain.dimension))
    phases = rng.uniform(0, 2 * np.pi, (len(directions), 1)) + directions @ points.fractions

    def exactly(leaf: Any) -> Floats:
        if isinstance(leaf, Coordinate):
            return np.asarray(points.coordinates[domain.names.index(leaf.axis)])
        bare, axes = (leaf.operand, leaf.axes) if isinstance(leaf, Derivative) else (leaf, ())
        assert isinstance(bare, Input | Output)
        row = bare.channel + (0 if isinstance(bare, Input) else inputs)
        indices = map(domain.names.index, axes)
        factor = math.prod(directions[row, i] / domain.axes[i].length for i in indices)
        return np.asarray(
            factor * np.sin(phases[row] + len(axes) * np.pi / 2) / 2 + (0 if axes else 2)
        )

    outputs = [exactly(output) for output in physics.outputs]
    channels = [exactly(Input("", channel)) for channel in range(inputs)]
    channels += [evaluate(expanded(each.residual), exactly, np) for each in physics.equations]
    channels += [*outputs, *(exactly(derivative(u, physics.space[0])) for u in physics.outputs)]
    given = Functions(np.stack(channels)[None], points, cells=np.array([mesh], object))
    own = jax.tree.map(itemgetter(0), discretisation.arrays(given))
    function, output = (
        Sampled(jnp.asarray(np.stack(each)), points) for each in (channels, outputs)
    )
    bump = np.prod(np.sin(np.pi * points.fractions), axis=0)
    sizes_of = eqx.filter_jit(discretisation.sizes)
    found = (
        sizes_of(function, output.with_values(values), jnp.ones(len(outputs)), own=own)
        for values in (output.values, output.values + bump)
    )
    return [math.sqrt(sum(map(float, sizes.values()))) for sizes in found]


def _graded_mesh(domain: Domain, cells: int) -> CellMesh:
    """Simplices that fill the box: each cube of a stretched grid, cut along its diagonal."""
    nodes = Domain(tuple(replace(axis, placement="nodes") for axis in domain.axes))
    even = np.linspace(0, 1, cells + 1)
    line = tuple((even + 0.04 * np.sin(2 * np.pi * even)).tolist())
    grid = Grid(nodes, (cells + 1,) * domain.dimension, (line,) * domain.dimension)
    numbers = np.arange(grid.size).reshape(grid.shape)
    first = numbers[(slice(-1),) * domain.dimension].reshape(-1, 1)
    strides = [stride // numbers.itemsize for stride in numbers.strides]
    simplices = np.concatenate([first + np.cumsum([0, *path]) for path in permutations(strides)])
    return CellMesh.of_array(grid.coordinates.reshape(domain.dimension, -1).T, simplices)
