"""The form in which a rollout is exported: one array in, and the states of all steps out.

The input is that of one step. If the model has a forcing or uneven times, further channels follow:
for each later step, the forcing at its end and then its length.
"""

from dataclasses import dataclass, replace
from typing import final

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from banach.data.window import Window
from banach.errors import BanachError
from banach.geometry.grids import Floats
from banach.geometry.sampled import Mesh, Sampled
from banach.model.export.any_points import takes_any_points, unpacked
from banach.model.titles import channel_names, channel_units
from banach.operator.operator import Operator
from banach.operator.rollout import unroll
from banach.spaces.stepping import StepChannels, Stepping


@final
@dataclass(frozen=True)
class ExportedRollout:
    """A fixed number of steps of an operator.

    Attributes:
        operator: The operator.
        stepping: The layout of its input.
        steps: The number of steps.
        mesh: Where the states sit, unless each sample brings its own points.
    """

    operator: Operator
    stepping: Stepping
    steps: int
    mesh: Mesh

    def __post_init__(self) -> None:
        space = self.stepping.input_space(self.operator.output)
        if self.steps < 1 or self.operator.input.without_features() != space:
            message = "a rollout takes one or more steps of an operator from a space to itself"
            raise BanachError(message, hint="leave out the steps")

    def states(self, sample: Array) -> Array:
        """One sample's states, of shape (step, *mesh.shape, channel). One channel has no axis."""
        return _channels_last(unroll(self.operator, self._window(sample), self.steps))

    def step_by_step(self, sample: Array, states: Array) -> Array:
        """Each step's state, had the steps before it given these `states`.

        Rounding grows along a chaotic rollout, so an export is compared one step at a time.
        """
        window = self._window(sample)
        by_channel = jnp.moveaxis(states.reshape(self.steps, *window.mesh.shape, -1), -1, 1)
        history, frames = len(window.start), jnp.concatenate([window.start, by_channel])

        def one_step(step: Array) -> Array:
            start = jax.lax.dynamic_slice_in_dim(frames, step, history)
            return self.operator(replace(window, start=start).input(step), window.mesh).values

        return _channels_last(jax.lax.map(one_step, jnp.arange(self.steps, dtype=jnp.int32)))

    def extended(self, batch: Floats) -> Floats:
        """A batch for one step, with that step's forcing and length for every later one."""
        if not self._repeated:
            return batch
        columns = np.tile(self._repeated, self.steps - 1) - self.operator.input.channels
        return np.concatenate([batch, batch[..., columns]], axis=-1)

    def later_channels(self) -> tuple[list[str], list[str]]:
        """The names and the units of the channels that follow those of one step."""
        names, units = channel_names(self.operator.input), channel_units(self.operator.input)
        return (
            [
                f"step{step}_{names[channel].removeprefix('next_')}"
                for step in range(2, self.steps + 1)
                for channel in self._repeated
            ],
            [units[channel] for channel in self._repeated] * (self.steps - 1),
        )

    @property
    def _channels(self) -> StepChannels:
        return self.stepping.channels(self.operator.output.channels)

    @property
    def _repeated(self) -> list[int]:
        """The channels of one step's input that each later step needs anew."""
        forcing, intervals = self._channels.forcing, self._channels.intervals
        channels = list(range(forcing.stop - len(self.stepping.forcing), forcing.stop))
        return [*channels, intervals.stop - 1] if self.stepping.uneven else channels

    def _function(self, sample: Array) -> Sampled:
        if takes_any_points(self.operator):
            return unpacked(self.operator, sample)
        values = jnp.asarray(sample, self.operator.hardware.dtype).reshape(*self.mesh.shape, -1)
        return Sampled(jnp.moveaxis(values, -1, 0), self.mesh)

    def _window(self, sample: Array) -> Window:
        function = self._function(sample)
        channels, shape, history = self._channels, function.mesh.shape, self.stepping.history
        count, forced = self.operator.input.channels, len(self.stepping.forcing)
        first = function.values[:count]
        forcing = intervals = None
        if forced:
            forcing = first[channels.forcing].reshape(history + 1, forced, *shape)
        if self.stepping.uneven:
            intervals = first[channels.intervals].reshape(history, -1)[:, 0]
        # ONNX cannot join an empty array.
        if self.steps > 1 and self._repeated:
            later = function.values[count:].reshape(self.steps - 1, -1, *shape)
            if forcing is not None:
                forcing = jnp.concatenate([forcing, later[:, :forced]])
            if intervals is not None:
                lengths = later[:, forced].reshape(self.steps - 1, -1)[:, 0]
                intervals = jnp.concatenate([intervals, lengths])
        constants = first[channels.constants] if channels.constants.start < count else None
        start = first[channels.states].reshape(history, -1, *shape)
        return Window(start, function.mesh, constants, forcing, intervals)


def _channels_last(states: Array) -> Array:
    return jnp.moveaxis(states, 1, -1) if states.shape[1] > 1 else states[:, 0]
