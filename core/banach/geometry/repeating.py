"""Carries a function to a domain with more axes, along which it is constant."""

import jax.numpy as jnp
from jaxtyping import Array

from banach.geometry.grids import Grid
from banach.geometry.interpolation import resample
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh, Sampled
from banach.spaces.domains import Domain


def repeated(function: Sampled, mesh: Mesh) -> Sampled:
    """A function on `mesh`: interpolated along the axes that it has, and repeated along others.

    Args:
        function: Its axes are some of the mesh's, by name and in any order. It may have none.
        mesh: A grid or a point set.

    Returns:
        Values of shape (channel, *mesh.shape).
    """
    values = _on_own_axes(function, mesh)
    return Sampled(jnp.broadcast_to(values, (len(values), *mesh.shape)), mesh)


def _on_own_axes(function: Sampled, mesh: Mesh) -> Array:
    """The values on `mesh`, with the size one along each axis that the function lacks."""
    names = mesh.domain.names
    own = [names.index(name) for name in function.mesh.domain.names]
    if not own:
        return function.values.reshape(-1, *[1] * len(mesh.shape))
    if own == list(range(len(names))):
        return resample(function, mesh).values
    domain = Domain(tuple(mesh.domain.axes[index] for index in own))
    if isinstance(mesh, PointSet):
        points = PointSet(domain, mesh.coordinates[own, :], mesh.weights, mesh.is_fixed)
        return resample(function, points).values
    stretched = tuple(mesh.stretched[index] for index in own) if mesh.stretched else ()
    values = resample(function, Grid(domain, tuple(mesh.shape[i] for i in own), stretched)).values
    values = values.transpose(0, *(1 + own.index(index) for index in sorted(own)))
    return jnp.expand_dims(values, [1 + index for index in range(len(names)) if index not in own])
