"""Exact nearest neighbours in the unit box, in linear time for a bounded range of densities."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from banach.geometry.bins import Bins, bin_of, block, flat_index
from banach.geometry.chunks import map_in_chunks

_BALL_VOLUMES = {1: 2.0, 2: np.pi, 3: 4 * np.pi / 3}


class Neighbours(NamedTuple):
    """Nearest first. Where the points run out, the distance is infinite."""

    indices: Int[Array, "*targets count"]
    #: In single precision, which is enough to rank points and much faster to sort.
    distances: Float[Array, "*targets count"]


def shortest(offsets: Float[Array, "*batch dim"], periodic: tuple[bool, ...]) -> Array:
    """Offsets in the unit box, taken across the seam where that is shorter."""
    return jnp.where(np.array(periodic), offsets - jnp.round(offsets), offsets)


def nearest(
    points: Float[Array, "points dim"],
    targets: Float[Array, "targets dim"],
    count: int,
    periodic: tuple[bool, ...],
    among: Bool[Array, " points"] | None = None,
    lengths: tuple[float, ...] | None = None,
) -> Neighbours:
    """The `count` points nearest to each target.

    Each target searches the bins around its own. Those whose neighbours may lie farther out
    search again, in bins twice as wide.

    Args:
        points: Positions in the unit box, of shape (point, dimension).
        targets: Positions in the unit box, of shape (target, dimension).
        count: How many neighbours to find.
        periodic: For each axis, whether it wraps round.
        among: Which points may be neighbours. By default, all.
        lengths: The length that each axis has when distances are measured. By default, 1.
    """
    points, targets = (
        jnp.where(np.array(periodic), each % 1, each)
        for each in jax.lax.stop_gradient((points, targets))
    )
    marked = jnp.ones(len(points), bool) if among is None else among
    dimension = len(periodic)
    # At the mean density, a ball of one bin's radius holds 1.5 times the points wanted, and 4 more.
    crowd = (1.5 * count + 4) / _BALL_VOLUMES[dimension]
    scales = jnp.asarray(lengths or (1.0,) * dimension, points.dtype)
    density = jnp.maximum(marked.sum(), 1).astype(scales.dtype) / scales.prod()
    ideal = jnp.maximum(scales * (density / crowd) ** (1 / dimension), 1)
    # An axis thinner than a bin still has one, so the others may have to give some up.
    finest = jnp.maximum(ideal / jnp.maximum(ideal.prod() / len(points), 1), 1).astype(int)
    batch = 2 * count + 16

    def search(state: tuple[Array, Array, Neighbours]) -> tuple[Array, Array, Neighbours]:
        per_axis, pending, found = state
        bins = Bins.of(points, per_axis, capacity=len(points), among=marked)

        def search_one(target: Array, wanted: Array, known: Neighbours) -> Neighbours:
            return _search_block(
                points, bins, per_axis, target, wanted, known, periodic, scales, batch
            )

        found = map_in_chunks(search_one, targets, pending, found, cost=8 * batch)
        reach = jnp.where(per_axis > 1, scales / per_axis.astype(scales.dtype), jnp.inf).min()
        pending &= found.distances[:, -1] > reach.astype(jnp.float32)
        return jnp.maximum(per_axis // 2, 1), pending, found

    shape = (len(targets), count)
    nothing = Neighbours(jnp.zeros(shape, jnp.int32), jnp.full(shape, jnp.inf, jnp.float32))
    start = (finest, jnp.ones(len(targets), bool), nothing)
    return jax.lax.while_loop(lambda state: state[1].any(), search, start)[2]


def _search_block(
    points: Array,
    bins: Bins,
    per_axis: Array,
    target: Array,
    wanted: Array,
    known: Neighbours,
    periodic: tuple[bool, ...],
    scales: Array,
    batch: int,
) -> Neighbours:
    """The nearest points in the 3^d bins around `target` if it is `wanted`, or else `known`."""
    steps = block(3, len(periodic))
    around = bin_of(target, per_axis) + steps - 1
    # With fewer than three bins on a periodic axis, a bin would come up twice.
    distinct = jnp.where(np.array(periodic), steps < per_axis, (around >= 0) & (around < per_axis))
    keys = flat_index(around, per_axis)
    counts = jnp.where(distinct.all(axis=1) & wanted, bins.counts[keys], 0)
    ends = jnp.cumsum(counts)
    shifts = bins.starts[keys] - (ends - counts)

    def merge(state: tuple[Array, Neighbours]) -> tuple[Array, Neighbours]:
        done, best = state
        entries = done + jnp.arange(batch)
        rows = jnp.searchsorted(ends, entries, side="right", method="compare_all")
        indices = bins.order[entries + shifts[rows]].astype(jnp.int32)
        distances = jnp.linalg.norm(scales * shortest(points[indices] - target, periodic), axis=1)
        distances = jnp.where(entries < ends[-1], distances, jnp.inf).astype(jnp.float32)
        closeness, ranks = jax.lax.top_k(-jnp.append(best.distances, distances), len(best.indices))
        return done + batch, Neighbours(jnp.append(best.indices, indices)[ranks], -closeness)

    start = known._replace(distances=jnp.where(wanted, jnp.inf, known.distances))
    state = (jnp.zeros((), int), start)
    return jax.lax.while_loop(lambda state: state[0] < ends[-1], merge, state)[1]
