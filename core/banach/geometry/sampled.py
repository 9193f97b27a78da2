"""One function's values on a mesh, which is a grid or a point set."""

from dataclasses import dataclass
from typing import TypeAlias, final

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from banach.errors import BanachError
from banach.geometry.grids import Grid
from banach.geometry.point_sets import PointSet

#: Both have a `domain`, a `shape`, `coordinates`, `fractions` and quadrature `weights`.
Mesh: TypeAlias = Grid | PointSet


@final
class Sampled(eqx.Module):
    """One function's values, with the mesh that they sit on.

    Attributes:
        values: Of shape (channel, *mesh.shape).
        mesh: Where the values sit.
        mask: False where the true value is missing. Only a training target has one.
    """

    values: Float[Array, "channels *shape"]
    mesh: Mesh
    mask: Bool[Array, "channels *shape"] | None = None

    @property
    def grid(self) -> Grid:
        """The mesh, for code that works on grids only."""
        if not isinstance(self.mesh, Grid):
            raise BanachError("expected values on a grid, found scattered points")
        return self.mesh

    @property
    def weights(self) -> Float[Array, "*shape"]:
        """The mesh's quadrature weights, which are zero where a value is missing."""
        weights = jnp.asarray(self.mesh.weights, self.values.dtype)
        return weights if self.mask is None else jnp.where(self.mask, weights, 0)

    def with_values(self, values: Float[Array, "other_channels *shape"]) -> "Sampled":
        """Other values on the same mesh."""
        return Sampled(values, self.mesh, self.mask)


#: What flows between stages: a vector, or a function.
Value: TypeAlias = Array | Sampled


@final
@dataclass(frozen=True)
class Sampling:
    """The shape of the training split: all of the data that building a stage may depend on.

    Attributes:
        count: The number of training pairs.
        input: The inputs' fixed mesh. If each has its own points, a grid of about as many.
        output: The same for the outputs.
        nodes: If all inputs and outputs sit on meshes of one topology, the first one's points.
            Point `i` is then the same node in every sample, though it may move.
    """

    count: int
    input: Mesh
    output: Mesh
    nodes: PointSet | None = None
