"""Makes the next state from what the three stages give, so that some laws hold by construction."""

from dataclasses import dataclass, replace
from typing import Any, final

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from banach.data.gaps import fill_gaps
from banach.data.pairs import Pairs
from banach.data.streams import Stream
from banach.geometry.grids import Floats
from banach.geometry.interpolation import resample
from banach.geometry.sampled import Mesh, Sampled
from banach.spaces.stepping import Stepping


@final
@dataclass(frozen=True)
class TimeStep:
    """The last part of an operator that steps in time. It has no weights.

    With u the present state and f what the stages give, it does these in turn:

    1. v = u + f for an increment, or v = u + Δt f if steps differ in length. Otherwise v = f.
    2. A conserved channel is shifted by a constant, so that ∫v = ∫u.
    3. A positive channel is cut off at zero. If it is conserved too, it is then scaled down so
       that ∫v = ∫u again.

    Attributes:
        stepping: The layout of the operator's input.
        increment: Whether the stages give the change of the state.
        conserved: For each channel of the state, whether its integral is kept.
        positive: For each channel, whether it is never negative.
    """

    stepping: Stepping
    increment: bool
    conserved: tuple[bool, ...]
    positive: tuple[bool, ...]

    @property
    def is_linear(self) -> bool:
        """Whether the next state is linear in the input and in what the stages give."""
        return not (any(self.positive) or (self.increment and self.stepping.uneven))

    def next_state(self, function: Sampled, decoded: Sampled) -> Sampled:
        """Part 1, from the operator's input and what the stages give for it on the same mesh."""
        if not self.increment:
            return decoded
        present, interval = self._present(function.values)
        return decoded.with_values(present + interval * decoded.values)

    def constrained(self, state: Sampled, function: Sampled) -> Sampled:
        """Parts 2 and 3, on the mesh of the operator's input `function`."""
        present = self._present(function.values)[0]
        values = resample(state, function.mesh).values
        if any(self.conserved):
            drift = _mean(values - present, function)
            values = jnp.where(_by_channel(self.conserved, values), values - drift, values)
        uncut, values = values, self._cut_off(values)
        both = np.logical_and(self.conserved, self.positive)
        if both.any():
            # From what was added, the factor is exactly one wherever nothing was cut off.
            added, total = _mean(values - uncut, function), _mean(values, function)
            factor = jnp.maximum(1 - added / jnp.where(total > 0, total, 1), 0)
            values = jnp.where(_by_channel(both, values), factor * values, values)
        return Sampled(values, function.mesh)

    def at(self, state: Sampled, query: Mesh) -> Sampled:
        """A state on another mesh. Interpolation may undershoot, so it is cut off again."""
        moved = resample(state, query)
        return moved.with_values(self._cut_off(moved.values))

    def as_learnt(self, pairs: Pairs) -> Pairs:
        """The pairs, with the outputs that the stages must give in place of the next states."""
        if not self.increment:
            return pairs
        inputs, outputs = pairs.inputs, pairs.outputs

        def read(samples: Any) -> Floats:
            given = np.asarray(inputs.values[samples])
            if inputs.masked:
                given = fill_gaps(given, len(inputs.mesh.shape))
            present, interval = self._present(given.swapaxes(0, 1))
            change = np.asarray(outputs.values[samples]).swapaxes(0, 1) - present
            return np.ascontiguousarray((change / interval).swapaxes(0, 1))

        changes = outputs.with_values(Stream(read, np.arange(len(pairs)), outputs.values.shape[1:]))
        return replace(pairs, outputs=changes if outputs.is_streamed else changes.loaded())

    def _present(self, values: Any) -> tuple[Any, Any]:
        """The present state among an input's channels, and the factor on the increment."""
        channels = self.stepping.channels(len(self.conserved))
        interval = values[channels.intervals][-1] if self.stepping.uneven else 1
        return values[channels.present], interval

    def _cut_off(self, state: Array) -> Array:
        if not any(self.positive):
            return state
        return jnp.where(_by_channel(self.positive, state) & (state < 0), 0, state)


def _mean(values: Array, function: Sampled) -> Array:
    """Each channel's mean by the mesh's quadrature, with the axes kept."""
    weights, axes = function.weights, tuple(range(1, values.ndim))
    return jnp.sum(values * weights, axis=axes, keepdims=True) / jnp.sum(weights)


def _by_channel(flags: Any, state: Array) -> Any:
    return np.reshape(flags, (-1,) + (1,) * (state.ndim - 1))
