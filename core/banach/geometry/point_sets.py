"""Scattered points with quadrature weights."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, final

import jax
import jax.numpy as jnp
import numpy as np

from banach.spaces.domains import Domain


@final
@jax.tree_util.register_pytree_node_class
@dataclass(frozen=True, eq=False)
class PointSet:
    """Points in a box, in no order.

    Attributes:
        domain: The box.
        coordinates: Physical positions, of shape (dimension, point). Where each sample of a set
            has its own points, the shape is (sample, dimension, point).
        weights: Quadrature weights that sum to one, of shape (point,) or (sample, point). Samples
            with fewer points than others are padded with points of weight zero.
        is_fixed: Whether the points are static under `jit`, like a grid. That suits points which
            all samples share. Otherwise they are traced, and results can be differentiated in them.
    """

    domain: Domain
    coordinates: Any
    weights: Any
    is_fixed: bool = False

    @classmethod
    def equally_weighted(
        cls, domain: Domain, coordinates: Any, *, is_fixed: bool = False
    ) -> "PointSet":
        """Points of shape (dimension, point) that all count the same."""
        count = coordinates.shape[-1]
        return cls(domain, coordinates, np.full(count, 1 / count, coordinates.dtype), is_fixed)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.size,)

    @property
    def size(self) -> int:
        count: int = self.coordinates.shape[-1]
        return count

    @property
    def per_sample(self) -> bool:
        """Whether each sample has points of its own."""
        return bool(self.coordinates.ndim == 3)

    @property
    def mask(self) -> Any:
        """False at padding, with the shape of the weights."""
        return self.weights > 0

    @property
    def fractions(self) -> Any:
        """Positions within the box, from 0 to 1, with the shape of the coordinates."""
        dtype = self.coordinates.dtype
        lower = np.array([[axis.lower] for axis in self.domain.axes], dtype)
        length = np.array([[axis.length] for axis in self.domain.axes], dtype)
        return (self.coordinates - lower) / length

    def select(self, samples: Any) -> "PointSet":
        """The points of some of the samples."""
        if not self.per_sample:
            return self
        return replace(self, coordinates=self.coordinates[samples], weights=self.weights[samples])

    def of_sample(self, sample: int) -> "PointSet":
        """One sample's points, without their padding."""
        if not self.per_sample:
            return self
        kept = self.mask[sample]
        coordinates, weights = self.coordinates[sample][:, kept], self.weights[sample][kept]
        return PointSet(self.domain, coordinates, weights, is_fixed=True)

    def on_device(self) -> "PointSet":
        """With any traced arrays in JAX's current precision."""
        moved: PointSet = jax.tree.map(lambda array: jnp.asarray(array, float), self)
        return moved

    def has_points_of(self, other: object) -> bool:
        """Whether both are known to have the same points in the same order, even under `jit`.

        They are if they hold the very same array, or are both fixed and equal.
        """
        if not isinstance(other, PointSet):
            return False
        if self.coordinates is other.coordinates:
            return True
        return self.is_fixed and other.is_fixed and self._digest == other._digest

    def coincides_with(self, other: object) -> bool:
        """Whether all samples have the same points and padding in both. It cannot be traced."""
        if not isinstance(other, PointSet) or not self.domain.same_box(other.domain):
            return False
        same_points = np.array_equal(self.coordinates, other.coordinates)
        return same_points and np.array_equal(self.mask, other.mask)

    @cached_property
    def _digest(self) -> bytes:
        """The same for the same points, whether stored in single or double precision."""
        return hashlib.sha256(self.coordinates.astype("<f4").tobytes()).digest()

    def __eq__(self, other: object) -> bool:
        if not (isinstance(other, PointSet) and self.is_fixed and other.is_fixed):
            return self is other
        same_weights = np.array_equal(self.weights, other.weights)
        return self.has_points_of(other) and self.domain == other.domain and same_weights

    def __hash__(self) -> int:
        return hash(self._digest) if self.is_fixed else id(self)

    def __str__(self) -> str:
        return f"{self.size} points"

    def tree_flatten(self) -> tuple[tuple[Any, ...], Any]:
        if self.is_fixed:
            return (), self
        return (self.coordinates, self.weights), self.domain

    @classmethod
    def tree_unflatten(cls, static: Any, arrays: tuple[Any, ...]) -> "PointSet":
        return static if isinstance(static, PointSet) else cls(static, *arrays)
