"""Smooth random functions. They are known in closed form, and so are exact on every mesh."""

from dataclasses import dataclass
from typing import final

import numpy as np
from numpy.typing import ArrayLike

from banach.data.functions import Functions
from banach.geometry.grids import Floats
from banach.geometry.sampled import Mesh
from banach.spaces.types import Field

_TERMS = 3
_WAVES_IN_A_SAMPLE = 3


@final
@dataclass(frozen=True)
class RandomFunctions:
    """Functions whose channels are each c + Σ_j a_j Π_i cos(2π (k_ji x_i + φ_ji)).

    Attributes:
        space: The space that they are in.
        mean: What is added to them: one number, or one for each channel.
        deviation: What they are first multiplied by. Before that, their size is about one.
    """

    space: Field
    mean: ArrayLike = 0.0
    deviation: ArrayLike = 1.0

    def values(self, mesh: Mesh, seed: int, waves: int, shift: ArrayLike = 0.0) -> Floats:
        """Evaluate one function.

        Args:
            mesh: Where to evaluate it.
            seed: Which function.
            waves: The most waves that it may have along an axis.
            shift: How far to move it, as a fraction of each axis.

        Returns:
            Values of shape (channel, *mesh.shape).
        """
        rng = np.random.default_rng(seed)
        axes = self.space.domain.axes
        fractions = np.asarray(mesh.fractions).reshape(len(axes), mesh.size)
        positions = fractions - np.reshape(shift, (-1, 1))

        shape = (self.space.channels, _TERMS, 1)
        orders = rng.integers(1, waves + 1, (len(axes), *shape))
        terms = rng.uniform(-1, 1, shape) / np.max(orders, axis=0, initial=1)
        for axis, order, position in zip(axes, orders, positions, strict=True):
            # Only a periodic axis gets a whole number of waves.
            turns = order if axis.periodic else order * rng.uniform(0.3, 0.6, shape)
            terms = terms * np.cos(2 * np.pi * (turns * position + rng.random(shape)))
        values = terms.sum(axis=1) + rng.uniform(-0.5, 0.5, (self.space.channels, 1))

        scaled = np.reshape(self.mean, (-1, 1)) + np.reshape(self.deviation, (-1, 1)) * values
        return np.asarray(scaled).reshape(-1, *mesh.shape)

    def sample(self, count: int, mesh: Mesh) -> Functions:
        """The first `count` functions, on a fixed mesh."""
        values = [self.values(mesh, seed, _WAVES_IN_A_SAMPLE) for seed in range(count)]
        return Functions(np.stack(values), mesh)
