"""Pads point sets to a few standard sizes, so that meshes of any size share a few programs."""

from dataclasses import replace
from typing import Any

import numpy as np

from banach.geometry.point_sets import PointSet

_SMALLEST = 64


def standard_size(points: int) -> int:
    """The least of 64, 96, 128, 192, 256, ... that holds this many points."""
    power = max(_SMALLEST, 1 << (points - 1).bit_length())
    between = 3 * power // 4
    return between if power > _SMALLEST and points <= between else power


def padded_points(mesh: PointSet) -> PointSet:
    """Traced points, filled up to a standard size with copies of the last that weigh nothing."""
    weights = np.pad(mesh.weights, _widths(mesh.weights))
    coordinates = padded_values(mesh.coordinates)
    return replace(mesh, coordinates=coordinates, weights=weights, is_fixed=False)


def padded_values(values: Any) -> Any:
    """An array whose last axis counts points, filled up as `padded_points` fills their mesh."""
    return np.pad(values, _widths(values), mode="edge")


def _widths(array: Any) -> list[tuple[int, int]]:
    *others, points = array.shape
    return [(0, 0)] * len(others) + [(0, standard_size(points) - points)]
