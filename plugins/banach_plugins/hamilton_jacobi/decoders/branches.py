"""Finds, for each target, the label of least value among all that end there."""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from banach.geometry import Bins, chunk_size, flat_index, fold_ragged, map_in_chunks
from banach_plugins.hamilton_jacobi.decoders.inversion import Interpolant, Root
from banach_plugins.particles.differences import difference
from banach_plugins.particles.sheet import Sheet

#: The best roots so far, and scratch space with which to break ties between equal ones.
_Best = tuple[Root, Array]

_BINS_PER_CELL = 2
_BINS_AT_ONCE = 8192


def least_roots(
    sheet: Sheet, crossed: Bool[Array, ""], targets: Float[Array, "targets dim"], nodes: int
) -> Root:
    """The minimising labels. They carry no derivatives.

    Args:
        sheet: The particles.
        crossed: Whether the sheet has folded, so that a target may have several labels.
        targets: Positions, in cells.
        nodes: The particles on each axis of the local interpolant.
    """
    sheet, targets = jax.lax.stop_gradient((sheet, targets))
    channels = jnp.concatenate([sheet.displacement, sheet.value[..., None]], axis=-1)
    interpolant = Interpolant.of(channels, nodes)

    def polish(target: Array, guess: Array) -> Root:
        corner = jnp.floor(guess)
        return interpolant.invert(target, corner.astype(int), guess - corner)

    def only_roots() -> Root:
        guesses = map_in_chunks(sheet.locate, targets, cost=64)
        roots: Root = map_in_chunks(polish, targets, guesses, cost=interpolant.cost)
        return roots

    nothing = Root(jnp.zeros_like(targets), jnp.full(len(targets), jnp.inf, targets.dtype))
    roots: Root = jax.lax.cond(crossed, lambda: nothing, only_roots)
    # The full search also rescues a target that Newton's method lost on the brink of a caustic.
    search = partial(_search_every_cell, sheet, interpolant, targets, roots)
    roots = jax.lax.cond(roots.found.all(), lambda: roots, search)
    return roots


def _search_every_cell(sheet: Sheet, interpolant: Interpolant, targets: Array, known: Root) -> Root:
    """Pair each cell with the unsolved targets in the bins that its image may touch.

    The number of pairs depends on the folds, so they are streamed, a fixed number at a time.
    """
    shape = np.array(sheet.shape)
    per_axis = _BINS_PER_CELL * shape
    fractions = targets / shape.astype(targets.dtype)
    bins = Bins.of(fractions, per_axis, capacity=math.prod(per_axis), among=~known.found)
    cells = jnp.indices(sheet.shape).reshape(len(shape), -1).T
    lower, upper = (jnp.floor(_BINS_PER_CELL * b).astype(int) for b in _bounds(sheet, cells))
    extents = upper - lower + 1

    def visit_bins(best: _Best, cell: Array, rank: Array, real: Array) -> _Best:
        place = lower[cell] + _unravel(rank, extents[cell])
        keys = flat_index(place, per_axis)
        laps = place // per_axis

        def visit_targets(best: _Best, pair: Array, member: Array, real: Array) -> _Best:
            index = bins.order[bins.starts[keys[pair]] + member]
            # The cell is moved by whole periods, so that its image covers the target itself.
            homes = cells[cell[pair]] - laps[pair] * shape
            centre = jnp.full(len(shape), 0.5, targets.dtype)
            roots = jax.vmap(interpolant.invert, (0, 0, None))(targets[index], homes, centre)
            return _keep_least(best, jnp.where(real & roots.found, index, len(targets)), roots)

        counts = jnp.where(real, bins.counts[keys], 0)
        size = min(chunk_size(interpolant.cost), 4 * len(targets))
        return fold_ragged(visit_targets, best, counts, size=size)

    start = (known, jnp.zeros(len(targets), int))
    size = min(_BINS_AT_ONCE, math.prod(per_axis))
    # Under `vmap` this runs even when nothing is left to solve.
    lengths = jnp.where(known.found.all(), 0, extents.prod(axis=1))
    return fold_ragged(visit_bins, start, lengths, size=size)[0]


def _bounds(sheet: Sheet, cells: Int[Array, "cells dim"]) -> tuple[Array, Array]:
    """The corners of a box around each cell's image."""
    axes = range(len(sheet.shape))
    # An edge bows out by an eighth of its second difference. Twice that leaves room to spare.
    bow = sum(jnp.abs(difference(sheet.displacement, a, 2)) for a in axes) / 4
    lower, upper = sheet.displacement - bow - 0.01, sheet.displacement + bow + 0.01
    for axis, step in zip(axes, np.eye(len(axes), dtype=lower.dtype), strict=True):
        lower = jnp.minimum(lower, jnp.roll(lower, -1, axis) + step)
        upper = jnp.maximum(upper, jnp.roll(upper, -1, axis) + step)
    corners = cells.astype(lower.dtype)
    return corners + lower.reshape(cells.shape), corners + upper.reshape(cells.shape)


def _unravel(rank: Int[Array, " size"], extents: Int[Array, "size dim"]) -> Int[Array, "size dim"]:
    digits = []
    for extent in extents.T:
        rank, digit = jnp.divmod(rank, extent)
        digits.append(digit)
    return jnp.stack(digits, axis=1)


def _keep_least(best: _Best, index: Int[Array, " size"], roots: Root) -> _Best:
    """Offer `roots` to the targets at `index`. An index past the end offers nothing."""
    (labels, values), owners = best
    nowhere = len(values)
    entries = jnp.arange(len(index))
    values = values.at[index].min(roots.value, mode="drop")
    index = jnp.where(roots.value == values[index], index, nowhere)
    # Two branches tie at a kink, and their labels must not be mixed.
    owners = owners.at[index].set(entries, mode="drop")
    index = jnp.where(owners[index] == entries, index, nowhere)
    return Root(labels.at[index].set(roots.label, mode="drop"), values), owners
