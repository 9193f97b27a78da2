"""Points of the unit box, sorted into equal bins."""

import itertools
from typing import Any, Self, final

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int
from numpy.typing import NDArray


def block(width: int, dimension: int) -> NDArray[Any]:
    """Every index into a cube of the given width, with shape (width**dimension, dimension)."""
    return np.array(list(itertools.product(range(width), repeat=dimension)))


def bin_of(points: Float[Array, "*batch dim"], per_axis: ArrayLike) -> Int[Array, "*batch dim"]:
    scaled = points * jnp.asarray(per_axis).astype(points.dtype)
    return jnp.clip(jnp.floor(scaled).astype(int), 0, per_axis - 1)


def flat_index(index: Int[Array, "*batch dim"], per_axis: ArrayLike) -> Int[Array, "*batch"]:
    """A bin's place in row-major order. An index outside the box wraps round."""
    sizes = jnp.broadcast_to(per_axis, index.shape[-1:])
    flat = jnp.zeros(index.shape[:-1], index.dtype)
    for axis, size in enumerate(sizes):
        flat = flat * size + index[..., axis] % size
    return flat


@final
class Bins(eqx.Module):
    """Bin b holds the points `order[starts[b] : starts[b] + counts[b]]`."""

    order: Int[Array, " points"]
    starts: Int[Array, " capacity"]
    counts: Int[Array, " capacity"]

    @classmethod
    def of(
        cls,
        points: Float[Array, "points dim"],
        per_axis: ArrayLike,
        *,
        capacity: int,
        among: Bool[ArrayLike, "..."] = True,
    ) -> Self:
        """The number of bins on each axis may be traced, if `capacity` bounds their total."""
        keys = jnp.where(among, flat_index(bin_of(points, per_axis), per_axis), capacity)
        counts = jnp.zeros(capacity, int).at[keys].add(1, mode="drop")
        return cls(jnp.argsort(keys), jnp.cumsum(counts) - counts, counts)
