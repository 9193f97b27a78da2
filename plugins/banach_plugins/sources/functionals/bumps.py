"""Sums of smooth bumps with random signs, on ever larger blocks of a cube's coordinates."""

import hashlib

import numpy as np

from banach.geometry import Floats


def on_blocks(coordinates: Floats, exponent: float, cells: int, smoothness: int) -> float:
    """The sum of the bumps on blocks of 1, 2, 4, ... coordinates, each times size^−exponent.

    Args:
        coordinates: A point of the unit cube. Those after the last whole block do not count.
        exponent: How fast the larger blocks fall in height.
        cells: The number of bumps along each coordinate.
        smoothness: The number of continuous derivatives.
    """
    total = 0.0
    size = 1
    while 2 * size - 1 <= len(coordinates):
        block = coordinates[size - 1 : 2 * size - 1]
        total += float(size**-exponent) * _bumps(block, cells, smoothness)
        size *= 2
    return total


def _bumps(point: Floats, cells: int, smoothness: int) -> float:
    """The value at `point` of the bump in its cell, which is ±1 at the cell's centre."""
    within, cell = np.modf(point * cells)
    # A hash stands for a table of signs, which would have cells ** len(point) entries.
    sign = 1 if hashlib.sha256(cell.astype(np.uint8).tobytes()).digest()[0] % 2 else -1
    return sign * float(np.prod((4 * within * (1 - within)) ** (smoothness + 1)))
