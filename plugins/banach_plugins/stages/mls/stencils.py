"""Neighbours by index, for points that sit on a grid or started on one."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from banach.geometry import block, flat_index


class Stencil(NamedTuple):
    """The nodes that one fit uses."""

    #: Grid indices, which run on past the seam of a periodic axis.
    nodes: Int[Array, "rows dim"]
    #: The same nodes as indices into the flattened grid.
    flat: Int[Array, " rows"]
    weights: Float[Array, " rows"]


def stencil_around(
    centre: Float[Array, " dim"], width: int, shape: tuple[int, ...], periodic: tuple[bool, ...]
) -> Stencil:
    """The `width` nodes per axis nearest to the fractional index `centre`, weighted Π(1 − s²)³."""
    sizes = np.array(shape)
    half = (width - 1) / 2
    inside = jnp.clip(centre, half, (sizes - 1 - half).astype(centre.dtype))
    centre = jnp.where(np.array(periodic), centre, inside)
    nodes = jnp.round(centre - half).astype(int) + block(width, len(shape))
    # The slack keeps the outermost weights above zero.
    spans = (nodes.astype(centre.dtype) - centre) / (width / 2 + 0.01)
    return Stencil(nodes, flat_index(nodes, sizes), jnp.prod((1 - spans**2) ** 3, axis=1))
