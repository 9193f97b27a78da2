"""Applies an operator to one unlabelled array, in a way that JAX can trace."""

from collections.abc import Callable
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike

from banach.errors import BanachError
from banach.geometry.grids import Floats, Grid, Shape
from banach.geometry.point_sets import PointSet
from banach.geometry.quadrature import density_weights
from banach.geometry.sampled import Mesh, Sampled
from banach.model.double_precision import check_fits_float32, in_double_precision
from banach.model.inputs import weight_rule
from banach.model.metadata import Metadata
from banach.operator.operator import Operator
from banach.operator.queries import grid_of_unlabelled, query_for
from banach.spaces.domains import Domain
from banach.spaces.layouts import spatial_axes, standard_order


def call_model(
    operator: Operator,
    metadata: Metadata,
    values: Any,
    resolution: Shape | None,
    points: Any,
    input_points: Any,
) -> Array:
    """`call` in the model's own precision, whether or not JAX's 64-bit mode is on."""

    def apply(operator: Operator, values: Any, points: Any, input_points: Any) -> Array:
        rule = "density" if input_points is None else weight_rule(metadata.spec)
        return call(operator, values, resolution, points, input_points, weights=rule)

    return in_own_precision(apply, metadata, operator, values, points, input_points)


def in_own_precision(
    apply: Callable[..., Array], metadata: Metadata, operator: Operator, values: Any, *others: Any
) -> Array:
    """`apply(operator, values, *others)` in the operator's precision.

    Each of the `others` is an array, a dict of them, or None.
    """
    is_double = operator.hardware.dtype == "float64"
    if not is_double or jax.config.values["jax_enable_x64"]:
        with jax.enable_x64(is_double):
            return apply(operator, values, *others)

    with jax.enable_x64(True):
        arguments = (operator, *map(_as_arrays, (values, *others)))
    if not is_traced(arguments):
        with jax.enable_x64(True):
            return apply(*arguments)
    # Under a transformation, JAX holds the caller's own numbers in float32.
    if isinstance(values, jax.core.Tracer):
        check_fits_float32("input", *metadata.trust.arrays["moments"])
    means = metadata.mean_output.values.reshape(operator.output.channels, -1).mean(axis=1)
    check_fits_float32("output", means, metadata.output_scales)
    return in_double_precision(lambda each: apply(*each).astype("float32"), arguments)


def is_traced(*trees: Any) -> bool:
    """Whether any of the arrays in some trees is being transformed by JAX."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(trees))


def _as_arrays(given: Any) -> Any:
    if isinstance(given, dict):
        return {name: _as_arrays(each) for name, each in given.items()}
    return None if given is None else jnp.asarray(given)


def call(
    operator: Operator,
    values: ArrayLike,
    resolution: Shape | None = None,
    points: Any = None,
    input_points: Any = None,
    *,
    weights: Literal["density", "equal"] = "density",
) -> Array:
    """The output for one input of shape (*domain axes, channel). See `Model.__call__`.

    `weights` is the rule that gives `input_points` their quadrature weights.
    """
    space, dtype = operator.input, operator.hardware.dtype
    values = jnp.asarray(values, dtype)
    rank = len(spatial_axes(space))
    shape, channels = values.shape[:rank], values.shape[rank:]
    mesh = _input_mesh(operator, shape, input_points, weights) if len(shape) == rank else None
    if mesh is None or mesh.shape != shape or (channels or (1,)) != (space.channels,):
        raise BanachError(
            f"expected one sample with axes ({', '.join(standard_order(space)[1:])}) "
            f"for {space}, found an array of shape {values.shape}",
            hint="for several samples, use jax.vmap or the method `predict`; "
            "scattered values need as many `input_points`",
        )
    function = Sampled(jnp.moveaxis(values.reshape(*shape, -1), -1, 0), mesh)
    asked = None
    if points is not None:
        domain = operator.output.domain
        asked = PointSet.equally_weighted(domain, _coordinates(domain, points, dtype))
    output = operator(function, query_for(operator, mesh, resolution, asked)).values
    if len(output) > 1 or channels == (1,):
        return jnp.moveaxis(output, 0, -1)
    return output[0]


def _input_mesh(
    operator: Operator, shape: tuple[int, ...], points: Any, weights: str
) -> Mesh | None:
    space, trained = operator.input, operator.sampling.input
    if space.layout == "grid":
        if points is not None:
            raise BanachError("this model takes its input on a grid, not at points")
        return grid_of_unlabelled(operator, shape)
    if points is None:
        return None if isinstance(trained, Grid) else trained
    coordinates = _coordinates(space.domain, points, operator.hardware.dtype)
    if weights == "equal":
        return PointSet.equally_weighted(space.domain, coordinates)
    return PointSet(space.domain, coordinates, _density_weights(space.domain, coordinates))


def _coordinates(domain: Domain, points: Any, dtype: str) -> Array:
    """From the shape (point, dimension), where one dimension needs no axis, to its transpose."""
    coordinates = jnp.asarray(points, dtype)
    if coordinates.ndim == 0 or coordinates.size != len(coordinates) * domain.dimension:
        raise BanachError(
            f"expected points of shape (point, {domain.dimension}), found {coordinates.shape}"
        )
    return coordinates.reshape(len(coordinates), domain.dimension).T


def _density_weights(domain: Domain, coordinates: Array) -> Array:
    """They are found on the host, and count as constants in a derivative."""
    dtype = coordinates.dtype

    def on_host(words: Any) -> Any:
        places: Floats = np.ascontiguousarray(words).view(dtype).reshape(coordinates.shape)
        weights = density_weights(domain, places.astype(float)).astype(dtype)
        return weights[:, None].view(np.uint32)

    # They travel as 32-bit words, since a callback's thread may have 64-bit mode off.
    words = jax.lax.bitcast_convert_type(jax.lax.stop_gradient(coordinates), np.uint32)
    result = jax.ShapeDtypeStruct((coordinates.shape[1], dtype.itemsize // 4), np.uint32)
    found = jax.pure_callback(on_host, result, words, vmap_method="sequential")
    return jax.lax.bitcast_convert_type(found, dtype).reshape(-1)
