"""Sets of functions in host memory."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from banach.numerics.interpolation import regrid
from banach.numerics.meshes import Floats, Grid, Sampled

Selection = slice | NDArray[Any]


@final
@dataclass(frozen=True)
class Functions:
    """Functions on one grid, with values of shape (sample, channel, *grid.shape)."""

    values: Floats
    grid: Grid

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, samples: Selection) -> "Functions":
        return Functions(self.values[samples], self.grid)

    def batch(self) -> Sampled:
        """All of them on the device, with a leading sample axis to map over."""
        return Sampled(jnp.asarray(self.values, dtype=float), self.grid)

    def on(self, grid: Grid) -> "Functions":
        return Functions(regrid(self.values, self.grid, grid), grid)

    def mean(self) -> "Functions":
        return Functions(self.values.mean(axis=0, keepdims=True, dtype=float), self.grid)

    def channel_moments(self) -> tuple[Floats, Floats]:
        """Each channel's mean and standard deviation, over samples and space."""
        # Measured from one of its values, a constant channel has a deviation of exactly zero.
        values = self.values.reshape(*self.values.shape[:2], -1)
        origin = values[0, :, :1].astype(float)
        weights = self.grid.weights.ravel() / len(self)
        mean = origin[:, 0] + sum((sample - origin) @ weights for sample in values)
        return mean, np.sqrt(sum((sample - mean[:, None]) ** 2 @ weights for sample in values))

    @cached_property
    def norms(self) -> Floats:
        """Each function's L² norm, over all channels."""
        weights = self.grid.weights
        return np.sqrt([np.sum(np.square(sample, dtype=float) * weights) for sample in self.values])


@final
@dataclass(frozen=True)
class Pairs:
    """Inputs, and the outputs that the operator gives for them."""

    inputs: Functions
    outputs: Functions

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, samples: Selection) -> "Pairs":
        return Pairs(self.inputs[samples], self.outputs[samples])

    def split(self, fraction: float, *, seed: int) -> "tuple[Pairs, Pairs]":
        """The pairs kept and a random `fraction` held out. Copies of a pair stay together."""
        _, first, copy_of = np.unique(self.fingerprints, return_index=True, return_inverse=True)
        count = min(max(round(fraction * len(first)), int(fraction > 0)), len(first) - 1)
        # Drawn by position in the set, so that a change of units does not change the split.
        drawn = np.random.default_rng(seed).permutation(np.argsort(first))[:count]
        held = np.isin(copy_of, drawn)
        return self[~held], self[held]

    @cached_property
    @np.errstate(over="ignore")
    def fingerprints(self) -> NDArray[np.uint64]:
        """A hash of each pair, the same whether it was stored in single or double precision."""
        digests = b"".join(
            hashlib.sha256(b"".join(side.astype("<f4").tobytes() for side in pair)).digest()[:8]
            for pair in zip(self.inputs.values, self.outputs.values, strict=True)
        )
        return np.frombuffer(digests, "<u8")
