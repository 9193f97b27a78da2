"""Where functions are sampled, and their values there.

Quadrature weights sum to one, so an integral is a mean and does not depend on units of length.
"""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, TypeAlias, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float
from numpy.typing import NDArray

from banach.errors import BanachError
from banach.spaces.domains import Axis, Domain

Floats: TypeAlias = NDArray[np.floating[Any]]

MAX_POINTS = 2**26


def axis_fractions(axis: Axis, points: int) -> Floats:
    """A uniform grid's positions, as fractions of the axis."""
    return (np.arange(points) + axis.offset) / axis.cells(points)


def axis_weights(axis: Axis, points: int) -> Floats:
    """The trapezoidal rule on `nodes`, and equal weights on other grids."""
    weights = np.full(points, 1 / axis.cells(points))
    if axis.placement == "nodes":
        weights[[0, -1]] /= 2
    return weights


@final
@jax.tree_util.register_static
@dataclass(frozen=True)
class Grid:
    """A uniform grid. It is static under `jit`, so each shape compiles once."""

    domain: Domain
    shape: tuple[int, ...]

    def __post_init__(self) -> None:
        if len(self.shape) != self.domain.dimension or min(self.shape, default=2) < 2:
            raise BanachError(
                f"expected 2 or more points on each of the axes {', '.join(self.domain.names)}, "
                f"found a grid of {self}"
            )
        if self.size > MAX_POINTS:
            raise BanachError(f"a grid of {self} is past the limit of {MAX_POINTS:,} points")

    @classmethod
    def of(cls, domain: Domain, resolution: int | tuple[int, ...]) -> "Grid":
        """A grid with the given points on each axis. One number serves for all axes."""
        shape = (resolution,) if isinstance(resolution, int) else tuple(resolution)
        return cls(domain, shape * domain.dimension if len(shape) == 1 else shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def axes(self) -> tuple[tuple[Axis, int], ...]:
        return tuple(zip(self.domain.axes, self.shape, strict=True))

    @property
    def fractions(self) -> Floats:
        """Positions within the box, from 0 to 1, with shape (dimension, *shape)."""
        return np.array(np.meshgrid(*(axis_fractions(*a) for a in self.axes), indexing="ij"))

    @property
    def coordinates(self) -> Floats:
        """Physical positions, with shape (dimension, *shape)."""
        axes = zip(self.domain.axes, self.fractions, strict=True)
        return np.array([axis.lower + axis.length * fraction for axis, fraction in axes])

    @property
    def weights(self) -> Floats:
        return reduce(np.multiply.outer, (axis_weights(*axis) for axis in self.axes), np.ones(()))

    def scaled(self, factor: float) -> "Grid":
        """A grid with `factor` times the cells, so that a half or a double nests with this one."""
        cells = [(axis.cells(points), points) for axis, points in self.axes]
        return Grid(self.domain, tuple(n - c + max(round(factor * c), 2) for c, n in cells))

    def __str__(self) -> str:
        return "x".join(map(str, self.shape)) or "scalars"


@final
@jax.tree_util.register_static
@dataclass(frozen=True, eq=False)
class Cloud:
    """Scattered points that all samples share, with equal weights. Like a grid, it is static."""

    domain: Domain
    #: Of shape (dimension, point).
    coordinates: Floats

    @property
    def shape(self) -> tuple[int, ...]:
        return self.coordinates.shape[1:]

    @property
    def size(self) -> int:
        return int(self.coordinates.shape[1])

    @property
    def fractions(self) -> Floats:
        axes = zip(self.domain.axes, self.coordinates, strict=True)
        return np.array([(position - axis.lower) / axis.length for axis, position in axes])

    @property
    def weights(self) -> Floats:
        return np.full(self.size, 1 / self.size)

    @cached_property
    def digest(self) -> bytes:
        """The same for the same points, whether stored in single or double precision."""
        return hashlib.sha256(self.coordinates.astype("<f4").tobytes()).digest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Cloud) and (self.domain, self.digest) == (
            other.domain,
            other.digest,
        )

    def __hash__(self) -> int:
        return hash(self.digest)

    def __str__(self) -> str:
        return f"{self.size} points"


@final
class Points(eqx.Module):
    """Scattered points. They are traced under `jit`, so results can be differentiated in them."""

    domain: Domain = eqx.field(static=True)
    coordinates: Float[Array, "dimension points"]
    weights: Float[Array, " points"]

    @classmethod
    def equally_weighted(cls, domain: Domain, coordinates: Float[Array, "dim points"]) -> "Points":
        count = coordinates.shape[-1]
        return cls(domain, coordinates, jnp.full(count, 1 / count, coordinates.dtype))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.coordinates.shape[-1:]

    @property
    def size(self) -> int:
        return self.coordinates.shape[-1]

    @property
    def fractions(self) -> Float[Array, "dimension points"]:
        axes = zip(self.domain.axes, self.coordinates, strict=True)
        return jnp.stack([(position - axis.lower) / axis.length for axis, position in axes])


FixedMesh: TypeAlias = Grid | Cloud
Mesh: TypeAlias = Grid | Cloud | Points


@final
class Sampled(eqx.Module):
    """One function's values, channels first, with the mesh that they sit on."""

    values: Float[Array, "channels *shape"]
    mesh: Mesh
    #: Only a training target has one. It is false where the true value is missing.
    mask: Bool[Array, "channels *shape"] | None = None

    @property
    def grid(self) -> Grid:
        if not isinstance(self.mesh, Grid):
            raise BanachError("expected values on a grid, found scattered points")
        return self.mesh

    @property
    def weights(self) -> Float[Array, "*shape"]:
        weights = jnp.asarray(self.mesh.weights, self.values.dtype)
        return weights if self.mask is None else weights * self.mask

    def with_values(self, values: Float[Array, "other_channels *shape"]) -> "Sampled":
        return Sampled(values, self.mesh, self.mask)


Value: TypeAlias = Array | Sampled


@final
@dataclass(frozen=True)
class Sampling:
    """The shape of the training split: all of the data that building may depend on."""

    count: int
    #: Where each sample has its own points, a grid of about as many.
    input: FixedMesh
    output: FixedMesh
