"""The points at which a decoder must answer."""

import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from banach import Grid
from banach.geometry import Mesh


def fractions_of(mesh: Mesh, dtype: DTypeLike) -> Float[Array, "points dim"]:
    """A mesh's points, as fractions of its box."""
    if not isinstance(mesh, Grid):
        return jnp.asarray(mesh.fractions.T, dtype)
    # The lines are combined on the device: as a constant, a fine grid would slow compilation.
    lines = []
    for index, (axis, points) in enumerate(mesh.axes):
        if mesh.is_stretched(index):
            lines.append(jnp.asarray(mesh.fractions_along(index), dtype))
        else:
            lines.append((jnp.arange(points, dtype=dtype) + axis.offset) / axis.cells(points))
    return jnp.stack(jnp.meshgrid(*lines, indexing="ij"), axis=-1).reshape(mesh.size, -1)
