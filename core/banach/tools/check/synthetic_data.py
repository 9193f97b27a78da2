"""Synthetic data in a spec's spaces, so that a check reads no file and runs no solver."""

import numpy as np

from banach.data.pairs import Pairs
from banach.geometry.grids import Grid
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh
from banach.spaces.types import Field
from banach.spec.model import Spec
from banach.tools.check.meshes import scattered, stretched
from banach.tools.check.random_functions import RandomFunctions

_SAMPLES = 24
#: Points on each axis, by the number of axes.
_POINTS = {0: 1, 1: 48, 2: 12, 3: 8}


def synthetic_inputs(spec: Spec) -> RandomFunctions:
    """Functions in the spec's input space, of a size that its encoder takes."""
    return RandomFunctions(spec.problem.input, deviation=spec.encoder.example_scale(spec.problem))


def synthetic_pairs(spec: Spec, *, uneven: bool = False) -> Pairs:
    """A few pairs of smooth random functions in the spec's spaces.

    Args:
        spec: Gives the spaces.
        uneven: Whether grids are stretched, and scattered points have unequal weights.
    """
    problem = spec.problem
    inputs = synthetic_inputs(spec).sample(_SAMPLES, _mesh(problem.input, uneven))
    # Other seeds, or a model that starts as the identity would have nothing to learn.
    mesh = _mesh(problem.output, uneven)
    outputs = RandomFunctions(problem.output).sample(2 * _SAMPLES, mesh)[_SAMPLES:]
    return Pairs(inputs, outputs)


def _mesh(space: Field, uneven: bool) -> Mesh:
    grid = Grid.of(space.domain, _POINTS[space.domain.dimension])
    if space.layout == "grid":
        return stretched(grid) if uneven else grid
    points = scattered(grid)
    coordinates = np.asarray(points.coordinates, float)
    if uneven:
        return PointSet(space.domain, coordinates, np.asarray(points.weights, float), is_fixed=True)
    return PointSet.equally_weighted(space.domain, coordinates, is_fixed=True)
