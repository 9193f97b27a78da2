"""Minimises many functions of a few variables at once. They may have kinks and several minima."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from banach.geometry import Floats

#: The values of the functions with given numbers, at arguments with one array for each variable.
#: The numbers and the arguments broadcast together.
Objective: TypeAlias = Callable[[NDArray[np.intp], Any], Floats]

#: So many values are computed at once that they stay in the processor's cache.
_AT_ONCE = 2**14
_FEW = 256
_MOST_STARTS = 4
_WINDOW = np.array([0, -1, 1, -2, 2, -3, 3, -4, 4]) / 4
#: Each minimum's surroundings are scanned again this many cells far, with so many nodes an axis.
_REACHES_OF_RESCANS = (2.0, 0.7)
_RESCAN_NODES = {2: 10, 3: 6}
_MOST_ZOOMS = 36
_MOST_ITERATIONS = 100
_MOST_RESTARTS = 4
#: A simplex can straddle a minimum with equal values, but not so many times in a row.
_CALM_ITERATIONS = 3


def minimise(
    objective: Objective, count: int, lines: Sequence[Floats], accuracy: float
) -> tuple[Floats, Floats]:
    """The least value of each function, and where it is.

    Each function is scanned on a lattice. Every minimum there that could be the lowest is then
    refined by a local search, which may leave the lattice.

    Args:
        objective: The functions.
        count: How many there are.
        lines: The lattice's evenly spaced values of each variable.
        accuracy: A search ends when its values differ by less than this.

    Returns:
        The values, of shape (count,), and the arguments, of shape (variable, count).
    """
    lattice = np.array(np.meshgrid(*lines, indexing="ij"))
    spacing = np.array([line[1] - line[0] for line in lines])
    points = lattice.reshape(len(lines), -1)
    owners, nodes = [], []
    for numbers in _chunks(count, _AT_ONCE // points.shape[1]):
        scanned = objective(numbers[None, :], points[:, :, None])
        owner, node = _promising(scanned.reshape(*lattice.shape[1:], -1), accuracy)
        owners.append(numbers[owner])
        nodes.append(node)
    owner, best = np.concatenate(owners), points[:, np.concatenate(nodes)]
    values = np.empty(len(owner))
    refine = _zoom if len(lines) == 1 else _descend
    for part in _chunks(len(owner), _AT_ONCE):
        values[part], best[:, part] = refine(
            objective, owner[part], best[:, part], spacing, accuracy
        )
    order = np.lexsort((values, owner))
    lowest = order[np.searchsorted(owner[order], np.arange(count))]
    values, best = values[lowest], best[:, lowest]
    for reach in _REACHES_OF_RESCANS if len(lines) > 1 else ():
        _rescan(objective, values, best, reach * spacing, accuracy)
    return values, best


def _rescan(
    objective: Objective, values: Floats, best: Floats, reach: Floats, accuracy: float
) -> None:
    """Look within `reach` of each minimum for a lower one, and move there in place.

    Two wells that are a cell or two apart look like one on the lattice.
    """
    dimension, nodes = len(best), _RESCAN_NODES[len(best)]
    window = np.meshgrid(*[np.linspace(-end, end, nodes) for end in reach], indexing="ij")
    offsets = np.reshape(window, (dimension, -1))
    owners, starts = [], []
    for numbers in _chunks(len(values), _AT_ONCE // offsets.shape[1]):
        scanned = objective(numbers[None, :], best[:, None, numbers] + offsets[:, :, None])
        (lower,) = np.nonzero(scanned.min(axis=0) < values[numbers] - 10 * accuracy)
        owners.append(numbers[lower])
        starts.append(best[:, numbers[lower]] + offsets[:, scanned[:, lower].argmin(axis=0)])
    owner = np.concatenate(owners)
    if len(owner):
        found = _descend(objective, owner, np.hstack(starts), 2 * reach / nodes, accuracy)
        values[owner], best[:, owner] = found


def _chunks(count: int, size: int) -> list[NDArray[np.intp]]:
    return np.array_split(np.arange(count), -(-count // max(size, 1)))


def _promising(values: Floats, accuracy: float) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Pairs of a function and a node to start from, for values of shape (*lattice, function)."""
    count, is_line = values.shape[-1], values.ndim == 2
    least = _over_neighbours(np.minimum, values).reshape(-1, count)
    most = _over_neighbours(np.maximum, values).reshape(-1, count)
    values = values.reshape(-1, count)
    functions = np.arange(count)
    owners, nodes = [functions], [values.argmin(axis=0)]
    # Between the nodes, a function may fall about as far as it rises to the next ones.
    could_win = 2 * values - most < values[nodes[0], functions] - accuracy
    is_well = values == least
    if is_line:  # a well may also hide in a sharp bend, between two nodes that both descend
        bends = np.diff(np.pad(values, [(1, 1), (0, 0)], "edge"), 2, axis=0)
        is_well |= bends == _over_neighbours(np.maximum, bends)
    others = np.where(is_well & could_win, values, np.inf)
    for _ in range(_MOST_STARTS - 1):
        others[nodes[-1], owners[-1]] = np.inf
        (owner,) = np.nonzero(others.min(axis=0) < np.inf)
        owners.append(owner)
        nodes.append(others[:, owner].argmin(axis=0))
    return np.concatenate(owners), np.concatenate(nodes)


def _over_neighbours(choose: np.ufunc, values: Floats) -> Floats:
    """The least or greatest of each node of the lattice and those around it."""
    for axis in range(values.ndim - 1):
        before = np.moveaxis(values, axis, 0)
        after = before.copy()
        choose(after[1:], before[:-1], out=after[1:])
        choose(after[:-1], before[1:], out=after[:-1])
        values = np.moveaxis(after, 0, axis)
    return values


def _zoom(
    objective: Objective, owner: NDArray[np.intp], start: Floats, spacing: Floats, accuracy: float
) -> tuple[Floats, Floats]:
    """In one variable, scan ever shorter windows. That takes far fewer calls than a simplex."""
    values, best = np.empty(len(owner)), start.copy()
    going, half_width = np.arange(len(owner)), np.full(len(owner), spacing[0])
    for _ in range(_MOST_ZOOMS):
        trials = best[0, going] + half_width * _WINDOW[:, None]
        found = objective(owner[None, going], trials[None])
        lowest, columns = found.argmin(axis=0), np.arange(len(going))
        values[going], best[0, going] = found[lowest, columns], trials[lowest, columns]
        # The window's own ends come last, so they win only if the minimum lies beyond.
        at_end = np.abs(_WINDOW[lowest]) == 1
        half_width = np.where(at_end, 2 * half_width, half_width / 4)
        # A short window looks level even on a long descent.
        is_open = at_end | (found.max(axis=0) > values[going] + 8 * accuracy)
        going, half_width = going[is_open], half_width[is_open]
        if len(going) == 0:
            break
    return values, best


def _descend(
    objective: Objective, owner: NDArray[np.intp], start: Floats, spacing: Floats, accuracy: float
) -> tuple[Floats, Floats]:
    """A simplex can collapse in a sharp valley, so each search restarts until it gains nothing."""
    dimension = len(start)
    rng = np.random.default_rng(0)
    values, best = objective(owner, start), start.copy()
    going = np.arange(len(owner))
    for restart in range(_MOST_RESTARTS):
        turned, _ = np.linalg.qr(rng.standard_normal((dimension, dimension)))
        edges = turned * spacing * (0.1 if restart else 0.5)
        simplex = best[:, going] + np.vstack([np.zeros(dimension), edges])[:, :, None]
        before = values[going]
        values[going], best[:, going] = _nelder_mead(
            objective, owner[going], simplex, before, accuracy
        )
        if restart:
            going = going[values[going] < before - 10 * accuracy]
        if len(going) == 0:
            break
    return values, best


def _nelder_mead(
    objective: Objective, owner: NDArray[np.intp], simplex: Floats, first: Floats, accuracy: float
) -> tuple[Floats, Floats]:
    """Descend from simplices of shape (vertex, variable, function), given the `first` values."""
    values = np.vstack([first, objective(owner[None], simplex[1:].swapaxes(0, 1))])
    least, best = first.copy(), simplex[0].copy()
    going, calm = np.arange(len(owner)), np.zeros(len(owner), int)
    for iteration in range(_MOST_ITERATIONS + 1):
        _sort(simplex, values)
        calm = np.where(values[-1] > values[0] + accuracy, 0, calm + 1)
        ended = (calm >= _CALM_ITERATIONS) | (iteration == _MOST_ITERATIONS)
        if ended.any():
            least[going[ended]], best[:, going[ended]] = values[0, ended], simplex[0][:, ended]
            (kept,) = np.nonzero(~ended)
            going, calm = going[kept], calm[kept]
            simplex, values = simplex.take(kept, -1), values.take(kept, -1)
        if len(going) == 0:
            break
        _improve(objective, owner[going], simplex, values)
    return least, best


def _sort(simplex: Floats, values: Floats) -> None:
    """Put each simplex's vertices in the order of their values, in place."""
    for last in range(1, len(values)):
        for later in range(last, 0, -1):
            swap = values[later] < values[later - 1]
            for array in (simplex, values):
                pair = array[later - 1 : later + 1]
                pair[:] = np.where(swap, pair[::-1], pair)


def _improve(
    objective: Objective, owner: NDArray[np.intp], simplex: Floats, values: Floats
) -> None:
    """Replace the worst vertex of each sorted simplex, or shrink the simplex, in place."""
    centre = simplex[:-1].mean(axis=0)
    away = centre - simplex[-1]
    if len(owner) < _FEW:
        # A call costs more than its values do, so all the moves are tried in one.
        strides = np.array([1, 2, 0.5, -0.5])
        trials = objective(owner[None], centre[:, None] + strides[:, None] * away[:, None])
        reflected, second = trials[0], trials[1:].min(axis=0)
        stride = strides[1 + trials[1:].argmin(axis=0)]
    else:
        reflected, second = objective(owner, centre + away), np.full(len(owner), np.inf)
        expands, contracts = reflected < values[0], reflected >= values[-2]
        stride = np.where(expands, 2, np.where(reflected < values[-1], 0.5, -0.5))
        (tried,) = np.nonzero(expands | contracts)
        second[tried] = objective(owner[tried], (centre + stride * away)[:, tried])
    new = np.minimum(reflected, second)
    better = new < values[-1]
    simplex[-1] = centre + np.where(better, np.where(second < reflected, stride, 1), -1) * away
    values[-1] = np.minimum(new, values[-1])

    (stuck,) = np.nonzero(~better)
    if len(stuck):
        shrunk = (simplex[1:, :, stuck] + simplex[0][:, stuck]) / 2
        simplex[1:, :, stuck] = shrunk
        values[1:, stuck] = objective(owner[None, stuck], shrunk.swapaxes(0, 1))
