"""Applies an operator to one unlabelled array, in a way that JAX can trace."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

from banach.errors import BanachError
from banach.geometry.grids import Grid, Shape
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh, Sampled
from banach.operator.operator import Operator
from banach.operator.queries import grid_of_unlabelled, query_for
from banach.spaces.domains import Domain
from banach.spaces.layouts import spatial_axes, standard_order


def call(
    operator: Operator,
    values: ArrayLike,
    resolution: Shape | None = None,
    points: ArrayLike | None = None,
    input_points: ArrayLike | None = None,
) -> Array:
    """The output for one input of shape (*domain axes, channel). See `Model.__call__`."""
    space, dtype = operator.input, operator.hardware.dtype
    values = jnp.asarray(values, dtype)
    rank = len(spatial_axes(space))
    shape, channels = values.shape[:rank], values.shape[rank:]
    mesh: Mesh | None = None
    if space.layout == "grid" and len(shape) == rank:
        mesh = grid_of_unlabelled(operator, shape)
    elif space.layout == "points" and input_points is not None:
        mesh = _point_set(space.domain, input_points, dtype)
    elif not isinstance(operator.sampling.input, Grid):
        mesh = operator.sampling.input
    if mesh is None or mesh.shape != shape or (channels or (1,)) != (space.channels,):
        raise BanachError(
            f"expected one sample with axes ({', '.join(standard_order(space)[1:])}) "
            f"for {space}, found an array of shape {values.shape}",
            hint="for several samples, use jax.vmap or the method `predict`; "
            "scattered values need as many `input_points`",
        )
    function = Sampled(jnp.moveaxis(values.reshape(*shape, -1), -1, 0), mesh)
    asked = None if points is None else _point_set(operator.output.domain, points, dtype)
    output = operator(function, query_for(operator, mesh, resolution, asked)).values
    if len(output) > 1 or channels == (1,):
        return jnp.moveaxis(output, 0, -1)
    return output[0]


def _point_set(domain: Domain, points: ArrayLike, dtype: str) -> PointSet:
    coordinates = jnp.asarray(points, dtype)
    return PointSet.equally_weighted(
        domain, coordinates.reshape(len(coordinates), domain.dimension).T
    )
