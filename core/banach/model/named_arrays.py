"""Turns meshes into the named arrays that a model's files hold, and back."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from banach.geometry.grids import Grid
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh
from banach.spaces.domains import Domain, Placement

_PLACEMENTS = get_args(Placement)


def prefixed(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The arrays, each named `prefix.name`."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def section(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `prefixed`. Arrays with other prefixes are left out."""
    start = f"{prefix}."
    return {name.removeprefix(start): arrays[name] for name in arrays if name.startswith(start)}


def mesh_to_arrays(mesh: Mesh) -> dict[str, Any]:
    """All that a fixed mesh has beside its box."""
    if isinstance(mesh, PointSet):
        return {"coordinates": mesh.coordinates, "weights": mesh.weights}
    placements = [_PLACEMENTS.index(axis.placement) for axis in mesh.domain.axes]
    arrays: dict[str, Any] = {
        "shape": np.array(mesh.shape, np.int64),
        "placements": np.array(placements, np.int64),
    }
    for index in range(len(mesh.shape)):
        if mesh.is_stretched(index):
            arrays[f"fractions.{index}"] = mesh.fractions_along(index)
    return arrays


def mesh_from_arrays(arrays: Mapping[str, Any], domain: Domain) -> Mesh:
    """The inverse of `mesh_to_arrays`."""
    if "coordinates" in arrays:
        return PointSet(domain, arrays["coordinates"], arrays["weights"], is_fixed=True)
    axes, stretched = [], []
    for index, axis in enumerate(domain.axes):
        axes.append(replace(axis, placement=_PLACEMENTS[arrays["placements"][index]]))
        fractions = arrays.get(f"fractions.{index}")
        stretched.append(None if fractions is None else tuple(fractions.tolist()))
    return Grid(Domain(tuple(axes)), tuple(map(int, arrays["shape"])), tuple(stretched))
