"""The form in which a model on meshes is exported, so that it takes any number of points.

One array of shape (point, column) holds a sample. Its columns are the coordinates, the quadrature
weight in any unit, and the input's channels. A point of weight zero is padding.
"""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike

from banach.data.functions import Functions
from banach.geometry.grids import Floats, Grid
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Sampled
from banach.operator.operator import Operator
from banach.operator.queries import query_for
from banach.spaces.types import Field


def takes_any_points(operator: Operator) -> bool:
    """Whether each training input had points of its own."""
    return operator.input.layout == "points" and isinstance(operator.sampling.input, Grid)


def leading_columns(space: Field) -> list[str]:
    """The names of the columns before the channels."""
    return [*space.domain.names, "weight"]


def packed(inputs: Functions) -> Floats:
    """Functions on one fixed mesh, as an array of shape (sample, point, column)."""
    mesh = inputs.mesh
    geometry = np.concatenate([mesh.coordinates, mesh.weights[None]]).reshape(-1, mesh.size)
    values = np.reshape(inputs.values, (len(inputs), -1, mesh.size))
    return np.concatenate([np.broadcast_to(geometry, (len(inputs), *geometry.shape)), values], 1).mT


def unpacked(operator: Operator, sample: ArrayLike) -> Sampled:
    """The function that one packed sample holds."""
    columns = jnp.asarray(sample, operator.hardware.dtype).T
    dimension = operator.input.domain.dimension
    weights = columns[dimension]
    mesh = PointSet(operator.input.domain, columns[:dimension], weights / weights.sum())
    return Sampled(columns[dimension + 1 :], mesh)


def call_on_points(operator: Operator, sample: ArrayLike) -> Array:
    """The output for one packed sample, of shape (point, channel). One channel has no axis."""
    function = unpacked(operator, sample)
    output = operator(function, query_for(operator, function.mesh)).values
    return jnp.moveaxis(output, 0, -1) if len(output) > 1 else output[0]
