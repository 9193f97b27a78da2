import math
from collections.abc import Callable, Sequence

import numpy as np

from banach import BanachError
from banach.data import Functions, Pairs
from banach.geometry import Floats
from banach_plugins.symmetries import Negated

#: Arrays hold the sample and the channel before the domain's axes.
_LEADING = 2


def transposed(pairs: Pairs, names: Sequence[str], rng: np.random.Generator) -> Pairs:
    def swap(functions: Functions, side: str) -> Floats:
        first, second = (functions.grid.domain.names.index(name) for name in names)
        if functions.grid.shape[first] != functions.grid.shape[second]:
            raise BanachError(
                f"transpose needs equal sizes on {' and '.join(names)}, found {functions.grid}",
                hint="leave this symmetry out",
                key=("data", "symmetries"),
            )
        return np.asarray(functions.values).swapaxes(_LEADING + first, _LEADING + second)

    return _for_half(pairs, swap, rng)


def reflected(pairs: Pairs, name: str, negate: Negated, rng: np.random.Generator) -> Pairs:
    def mirror(functions: Functions, side: str) -> Floats:
        index = functions.grid.domain.names.index(name)
        values: Floats = np.flip(functions.values, _LEADING + index)
        if functions.grid.domain.axes[index].placement == "left":
            values = np.roll(values, 1, _LEADING + index)
        return -values if negate in (side, "both") else values

    return _for_half(pairs, mirror, rng)


def negated(pairs: Pairs, rng: np.random.Generator) -> Pairs:
    return _for_half(pairs, lambda functions, side: -functions.values, rng)


def shifted(pairs: Pairs, name: str, rng: np.random.Generator) -> Pairs:
    """Shift by a distance that is a whole number of cells on both grids."""
    index = pairs.inputs.grid.domain.names.index(name)
    sides = pairs.inputs, pairs.outputs
    cells = [axis.cells(points) for axis, points in (side.grid.axes[index] for side in sides)]
    stops = math.gcd(*cells)
    steps = rng.integers(stops, size=len(pairs))

    def roll(functions: Functions, cells: int) -> Functions:
        nodes = np.arange(functions.grid.shape[index])
        rolled = [
            sample.take((nodes + step * (cells // stops)) % cells, axis=1 + index)
            for sample, step in zip(functions.values, steps, strict=True)
        ]
        return functions.with_values(np.stack(rolled))

    return Pairs(*map(roll, sides, cells))


def _for_half(
    pairs: Pairs, change: Callable[[Functions, str], Floats], rng: np.random.Generator
) -> Pairs:
    chosen = rng.random(len(pairs)) < 0.5

    def apply(functions: Functions, side: str) -> Functions:
        values = functions.values.copy()
        values[chosen] = change(functions[chosen], side)
        return functions.with_values(values)

    return Pairs(apply(pairs.inputs, "input"), apply(pairs.outputs, "output"))
