"""A stretch of one trajectory on the device: the states to start from, and what drives them."""

from dataclasses import replace
from typing import Any, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from banach.geometry.interpolation import interpolate
from banach.geometry.sampled import Mesh, Sampled


@final
class Window(eqx.Module):
    """All that some successive steps of one run need. A batch has a leading axis on each array.

    Attributes:
        start: The states of the history, of shape (history, channel, *mesh.shape).
        mesh: Where the values sit.
        constants: The static fields, parameters and features, of shape (channel, *mesh.shape).
        forcing: At the frames of the history and after each step, of shape
            (history + steps, channel, *mesh.shape).
        intervals: With uneven times, the time from each of those frames to the next, of shape
            (history + steps − 1,).
        targets: The true state after each step, of shape (steps, channel, *mesh.shape).
        mask: False where a target's value is missing. It has the targets' shape.
        nearest: If the start has gaps, the flat index of the nearest value to each point, of
            shape (channel, *mesh.shape). Predicted states are filled from there, as the start was.
    """

    start: Array
    mesh: Mesh
    constants: Array | None = None
    forcing: Array | None = None
    intervals: Array | None = None
    targets: Array | None = None
    mask: Array | None = None
    nearest: Array | None = None

    def input(self, step: Any = 0) -> Sampled:
        """What the operator reads, with `start` as the history and the forcing of a `step`."""
        history, shape = len(self.start), self.start.shape[2:]
        parts = [self.start.reshape(-1, *shape)]
        if self.forcing is not None:
            forcing = _stretch(self.forcing, step, history + 1)
            parts.append(forcing.reshape(-1, *shape))
        if self.intervals is not None:
            intervals = _stretch(self.intervals, step, history)
            parts.append(jax.lax.broadcast_in_dim(intervals, (history, *shape), (0,)))
        if self.constants is not None:
            parts.append(self.constants)
        return Sampled(jnp.concatenate(parts), self.mesh)

    def by_step(self, steps: int) -> tuple[Array | None, Array | None]:
        """The `forcing` and the `intervals` that each step reads, with a leading axis of steps."""
        history = len(self.start)

        def sliding(frames: Array | None, length: int) -> Array | None:
            if frames is None:
                return None
            if len(frames) < steps + length - 1:
                raise ValueError(f"the window is too short for {steps} steps")
            return jnp.stack([frames[first : first + steps] for first in range(length)], axis=1)

        return sliding(self.forcing, history + 1), sliding(self.intervals, history)

    def target(self, step: Any) -> Sampled:
        """The true state after a step, counted from 0, with its mask."""
        assert self.targets is not None
        mask = None if self.mask is None else self.mask[step]
        return Sampled(self.targets[step], self.mesh, mask)

    def advanced(self, states: Float[Array, "steps channels *shape"]) -> "Window":
        """The rest of the window, once its first steps have given these `states`."""

        def later(frames: Array | None) -> Array | None:
            return None if frames is None else frames[len(states) :]

        return replace(
            self,
            start=followed_by(self.start, states),
            forcing=later(self.forcing),
            intervals=later(self.intervals),
            targets=later(self.targets),
            mask=later(self.mask),
        )

    def on(self, mesh: Mesh) -> "Window":
        """The start and what drives it, interpolated to another mesh. It has no targets."""
        fields = (self.start, self.constants, self.forcing)
        start, constants, forcing = jax.tree.map(
            lambda values: interpolate(values, self.mesh, mesh, jnp), fields
        )
        return Window(start, mesh, constants, forcing, self.intervals)

    def filled(self, state: Float[Array, "channels *shape"]) -> Float[Array, "channels *shape"]:
        """A state, with the nearest value wherever the start had none."""
        if self.nearest is None:
            return state
        flat, nearest = (each.reshape(len(state), -1) for each in (state, self.nearest))
        return jnp.take_along_axis(flat, nearest, axis=1, mode="clip").reshape(state.shape)


def _stretch(frames: Array, first: Any, length: int) -> Array:
    if isinstance(first, int):  # ONNX cannot take a dynamic slice inside a loop
        return frames[first : first + length]
    return jax.lax.dynamic_slice_in_dim(frames, first, length)


def followed_by(history: Array, states: Array) -> Array:
    """The history after some more `states`. Both have a first axis of frames."""
    if len(states) >= len(history):
        return states[len(states) - len(history) :]
    return jnp.concatenate([history[len(states) :], states])


@final
class WindowPool(eqx.Module):
    """Many windows on the device, which hold each frame once however much they overlap.

    Attributes:
        frames: A `Window` whose arrays over time hold all frames of all runs, one run after
            another, and whose `constants` and `mesh` have a leading axis of runs.
        runs: For each window, its run.
        rows: For each window, the row of its first frame.
        history: The frames that a window starts from.
        steps: Its targets.
    """

    frames: Window
    runs: Array
    rows: Array
    history: int = eqx.field(static=True)
    steps: int = eqx.field(static=True)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, windows: Any) -> Window:
        """A batch of the windows with these indices. JAX can trace it."""
        frames, runs = self.frames, self.runs[windows]
        offsets = jnp.arange(self.history + self.steps, dtype=self.rows.dtype)
        rows = self.rows[windows][:, None] + offsets
        before, after = rows[:, : self.history], rows[:, self.history :]

        def at(arrays: Any, indices: Array) -> Any:
            return jax.tree.map(lambda array: array.take(indices, 0, mode="clip"), arrays)

        return Window(
            start=at(frames.start, before),
            mesh=at(frames.mesh, runs),
            constants=at(frames.constants, runs),
            forcing=at(frames.forcing, rows),
            intervals=at(frames.intervals, rows[:, :-1]),
            targets=at(frames.start, after),
            mask=at(frames.mask, after),
            nearest=at(frames.nearest, before[:, -1]),
        )
