"""Refuses a sample too large to apply an operator to, before any memory is taken for it."""

from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import numpy as np

from banach.errors import BanachError
from banach.geometry.grids import Grid
from banach.geometry.sampled import Mesh, Sampled
from banach.operator.operator import Operator
from banach.runtime.memory import device_memory, program_bytes

#: Smaller meshes are not checked, since the check takes two compilations.
_LEAST_CHECKED_POINTS = 2**22
#: The sizes at which the memory is measured.
_TRIAL_POINTS = (2**16, 2**17)
#: A mesh of this many points or fewer keeps its size in the trials.
_SMALL_MESH = 2**20
#: A table that a stage computes with NumPy, such as a Fourier matrix, exists in several copies.
_COPIES_OF_TABLES = 6


def check_memory(operator: Operator, given: Mesh, query: Mesh) -> None:
    """Raise a `BanachError` if one sample cannot fit in the device's memory.

    Even tracing the operator at full size can exhaust the memory. So it is compiled for two
    smaller sizes, and what those programs need is extrapolated. Call this inside `running_on`.

    Args:
        operator: The operator. Shapes may stand for its arrays.
        given: The input's mesh.
        query: The output's mesh.
    """
    largest = max(given, query, key=lambda mesh: mesh.size)
    if largest.size <= _LEAST_CHECKED_POINTS:
        return
    sizes, needs = [], []
    for points in _TRIAL_POINTS:
        trial_input = _shrunk(given, points / largest.size)
        trial_query = _shrunk(query, points / largest.size)
        sizes.append(trial_input.size + trial_query.size)
        needs.append(_bytes_needed(operator, trial_input, trial_query))
    bytes_per_point = (needs[1] - needs[0]) / max(sizes[1] - sizes[0], 1)
    needed = needs[1] + bytes_per_point * (given.size + query.size - sizes[1])
    available = device_memory(operator.hardware)
    if needed > available:
        raise BanachError(
            f"one sample of {largest.size:,} points needs about {needed / 2**30:.1f} GiB of "
            f"memory, and there are {available / 2**30:.1f} GiB",
            hint="use a lower resolution, or ask for the output at some of the points at a time",
        )


def _shrunk(mesh: Mesh, share: float) -> Mesh:
    """One sample's mesh with about this share of the points, unless it is small already."""
    points = mesh.size if mesh.size <= _SMALL_MESH else max(round(share * mesh.size), 1)
    if isinstance(mesh, Grid):
        if points == mesh.size:
            return mesh
        return mesh.scaled(share ** (1 / mesh.domain.dimension))
    single = mesh.select(0)
    return replace(
        single, coordinates=single.coordinates[:, :points], weights=single.weights[:points]
    ).on_device()


def _bytes_needed(operator: Operator, given: Mesh, query: Mesh) -> int:
    def is_array(leaf: Any) -> bool:
        return eqx.is_array(leaf) or isinstance(leaf, jax.ShapeDtypeStruct)

    arrays, rest = eqx.partition(operator, is_array)

    def apply(arrays: Operator, values: jax.Array, given: Mesh, query: Mesh) -> Any:
        return eqx.combine(arrays, rest)(Sampled(values, given), query).values

    shape = (operator.input.channels, *given.shape)
    values = jax.ShapeDtypeStruct(shape, np.dtype(operator.hardware.dtype))
    traced = jax.jit(apply).trace(arrays, values, given, query)
    tables = sum(np.asarray(constant).nbytes for constant in traced.jaxpr.consts)
    return program_bytes(traced.lower().compile()) + _COPIES_OF_TABLES * tables
