"""Tells from positions alone whether some points are the training meshes' nodes, in order."""

from collections.abc import Iterator
from typing import Self, TypeVar, final

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy.spatial import KDTree

from banach import Fitted, PointSet, refuse_if
from banach.data import Functions
from banach.geometry import Floats, Mesh
from banach_plugins.stages.nodal.basis import NodalBasis

_T = TypeVar("_T")

#: The first of a node's neighbours is itself.
_NEIGHBOURS = 5
_MOST_MODES = 32
#: Two nodes that change places strain the line to a neighbour by 1 or more.
_MOST_STRAIN = 0.7
#: Of the size of the coordinates. Nodes may coincide, as at the seam of an O-grid.
_ROUNDING = 1e-6
_HINT = (
    "give a mesh with the training meshes' nodes, in their order; for any mesh, train `lift`, "
    "`token-attention` and `project`"
)


@final
class Topology(eqx.Module):
    """The ways in which the training meshes deform, and which of their nodes are neighbours.

    Compiled code sees no cells. So new points are compared with the nearest combination of the
    training shapes: the line from each node to its neighbours must be much the same in both.

    Attributes:
        shapes: The principal components of the nodes' positions.
        neighbours: The numbers of the nodes nearest to each, of shape (neighbour, node).
    """

    shapes: NodalBasis
    neighbours: Fitted

    @classmethod
    def empty(cls, nodes: PointSet, samples: int) -> Self:
        """For so many `samples` of meshes like `nodes`, before they are seen."""
        shapes = NodalBasis.empty(min(samples, _MOST_MODES), nodes.domain.dimension, nodes.size)
        return cls(shapes, Fitted(jnp.zeros((min(_NEIGHBOURS, nodes.size), nodes.size))))

    @property
    def size(self) -> int:
        """The number of nodes."""
        return int(self.neighbours.value.shape[1])

    def fit(self, functions: Functions) -> "Topology":
        """The topology of these functions' meshes."""

        def samples() -> Iterator[Floats]:
            for chunk in functions.chunks():
                yield coordinates_of(chunk)[..., : self.size]

        first = next(samples())[0].T
        neighbours = KDTree(first).query(first, range(1, len(self.neighbours.value) + 1))[1]
        shapes = self.shapes.fit(samples, np.full(self.size, 1 / self.size), first.shape[1])
        return Topology(shapes, Fitted(neighbours.T))

    def positions(self, mesh: Mesh) -> Float[Array, "dimension nodes"]:
        """The positions of a mesh's first points, one for each node."""
        coordinates = jnp.asarray(mesh.coordinates, float)
        return with_length(coordinates.reshape(mesh.domain.dimension, mesh.size), self.size)

    def checked(self, value: _T, mesh: Mesh) -> _T:
        """`value`, unless the points of `mesh`, less its padding, are not these nodes."""
        is_present = jnp.ravel(jnp.asarray(mesh.weights)) > 0
        has_other_count = (is_present.sum() != self.size) | ~is_present[: self.size].all()
        positions = self.positions(mesh)
        known = self.shapes.array(self.shapes.coefficients(positions))
        neighbours = self.neighbours.value.astype(int)
        lines, known_lines = (each[:, neighbours] - each[:, None] for each in (positions, known))
        allowed = _MOST_STRAIN * jnp.linalg.norm(known_lines, axis=0) + _ROUNDING * abs(known).max()
        is_strained = ~(jnp.linalg.norm(lines - known_lines, axis=0) <= allowed)
        return refuse_if(
            value,
            has_other_count | is_strained.any(),
            f"the points are not the {self.size} nodes of the training meshes in their order, or "
            "the shape is far from any in training",
            hint=_HINT,
        )


def coordinates_of(functions: Functions) -> Floats:
    """Each sample's points, of shape (sample, dimension, point)."""
    coordinates = np.asarray(functions.mesh.coordinates)
    return np.broadcast_to(coordinates, (len(functions), *coordinates.shape[-2:]))


def with_length(array: Float[Array, "rows points"], length: int) -> Float[Array, "rows length"]:
    """An array that is cut, or filled up with zeros, along its last axis."""
    return jnp.pad(array[:, :length], [(0, 0), (0, max(0, length - array.shape[1]))])
