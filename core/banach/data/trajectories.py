"""Runs of states over time, with all that is known of each, and windows of their steps."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self, final

import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from banach.data.frames import Frames, Indices
from banach.data.functions import Functions
from banach.data.gaps import fill_gaps, fill_sources
from banach.data.streams import Selection, Stream
from banach.data.window import Window, WindowPool
from banach.geometry.grids import Floats
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh
from banach.spaces.labels import Labels


@final
@dataclass(frozen=True)
class Trajectories:
    """A set of runs, which may differ in length. A run's frames are counted from 0.

    Attributes:
        states: Each frame has the shape (channel, *mesh.shape).
        constants: For each run, its static fields, parameters and features. It may have no
            channel, and still holds the runs' meshes and names.
        history: The number of successive states that a step reads.
        forcing: The known forcing, frame by frame. It may go on after the last state.
        intervals: With uneven times, the time from each frame to the next.
        labels: What the states were called.
        input_labels: What all that a step reads was called.
    """

    states: Frames
    constants: Functions
    _: KW_ONLY
    history: int = 1
    forcing: Frames | None = None
    intervals: Frames | None = None
    labels: Labels | None = None
    input_labels: Labels | None = None

    @classmethod
    def starting_at(cls, states: Functions) -> Self:
        """Runs of one frame each, of which nothing else is known."""
        nothing = np.empty((len(states), 0, *states.mesh.shape), np.float32)
        frames = Frames.packed(states.values, np.ones(len(states)))
        return cls(frames, states.with_values(nothing), labels=states.labels)

    @property
    def mesh(self) -> Mesh:
        """The mesh of all runs, or that of each."""
        return self.constants.mesh

    @property
    def cases(self) -> NDArray[Any] | None:
        """Each run's name, if the data give names."""
        return self.constants.cases

    @property
    def steps(self) -> Indices:
        """For each run, the number of states that follow its first history."""
        return self.states.lengths - self.history

    @property
    def time_step(self) -> float | None:
        """The time between two states, if it is known. For uneven times, its mean."""
        return None if self.labels is None else self.labels.time_step

    @property
    def is_streamed(self) -> bool:
        on_disk = self.forcing is not None and self.forcing.is_streamed
        return on_disk or self.states.is_streamed or self.constants.is_streamed

    @property
    def size(self) -> int:
        """The number of values in all frames of all runs."""
        fields = [each for each in (self.states, self.forcing) if each is not None]
        return int(self.states.lengths.sum()) * sum(math.prod(f.values.shape[1:]) for f in fields)

    def __len__(self) -> int:
        return len(self.constants)

    def __getitem__(self, runs: Selection) -> "Trajectories":
        return replace(self._changed(lambda frames: frames[runs]), constants=self.constants[runs])

    def cut(self, skipped: Any, lengths: Any) -> "Trajectories":
        """Of each run, so many frames after those that are `skipped`."""
        lengths = np.broadcast_to(lengths, len(self))
        return self._changed(lambda frames: frames.cut(skipped, lengths))

    def loaded(self) -> "Trajectories":
        """In memory, with no frame that belongs to none of the runs."""
        return replace(self._changed(Frames.loaded), constants=self.constants.loaded())

    def state(self, frame: int) -> Functions:
        """Each run's state at one frame. A run that has ended gives its last."""
        return self.as_states(self.states.read([frame])[:, 0])

    def run(self, index: int) -> Functions:
        """All the states of one run, in order. Those on disk stay there."""
        rows = self.states.first[index] + np.arange(self.states.lengths[index])
        return self._each(np.full(len(rows), index), self.states.values[rows], self.labels)

    def as_states(self, values: Any) -> Functions:
        """One state for each run, on its mesh and with its name."""
        return self._each(np.arange(len(self)), values, self.labels)

    def windows(self, steps: int, stride: int = 1) -> "Windows":
        """Every stretch of so many `steps` that begins at a multiple of `stride`."""
        counts = np.maximum((self.steps - steps) // stride + 1, 0)
        runs = np.repeat(np.arange(len(self)), counts)
        numbers = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        return Windows(self, runs, stride * numbers, steps)

    def first_inputs(self) -> Functions:
        """What the operator reads at each run's first step."""
        runs = np.arange(len(self))
        inputs = Windows(self, runs, np.zeros_like(runs), steps=1).inputs()
        return inputs if self.is_streamed else inputs.loaded()

    def opening(self, steps: int, after: int = 0) -> Window:
        """A batch with each run's first history, and what drives the `steps` that come `after`."""
        frames = after + np.arange(self.history + steps)
        start = self.states.read(np.arange(self.history))
        return Window(
            start=self._on_device(start),
            mesh=self._mesh_on_device(),
            constants=self._constants_on_device(),
            forcing=self.forcing and self._on_device(self.forcing.read(frames)),
            intervals=self.intervals and jnp.asarray(self.intervals.read(frames[:-1]), float),
            nearest=self._nearest(start[:, -1]),
        )

    def _changed(self, change: Callable[[Frames], Frames]) -> "Trajectories":
        return replace(
            self,
            states=change(self.states),
            forcing=self.forcing and change(self.forcing),
            intervals=self.intervals and change(self.intervals),
        )

    def _each(self, runs: Indices, values: Any, labels: Labels | None) -> Functions:
        """Functions, each of which has the mesh and the name of one of the `runs`."""
        own = self.constants
        return Functions(
            values,
            own.mesh.select(runs),
            masked=own.masked,
            cases=None if own.cases is None else own.cases[runs],
            cells=None if own.cells is None else own.cells[runs],
            labels=labels,
        )

    @property
    def _has_gaps(self) -> bool:
        return self.constants.masked or self.mesh.per_sample

    def _on_device(self, values: Floats) -> Any:
        filled = fill_gaps(values, len(self.mesh.shape)) if self._has_gaps else values
        return jnp.asarray(filled, float)

    def _mesh_on_device(self) -> Mesh:
        return self.mesh.on_device() if isinstance(self.mesh, PointSet) else self.mesh

    def _constants_on_device(self) -> Any:
        values = self.constants.values
        return self._on_device(np.asarray(values)) if values.shape[1] else None

    def _nearest(self, states: Floats) -> Any:
        return jnp.asarray(fill_sources(states, len(self.mesh.shape))) if self._has_gaps else None


@final
@dataclass(frozen=True)
class Windows:
    """Stretches of successive steps. As a phase's data, each sample is a `Window`.

    Attributes:
        trajectories: The runs that they are cut from.
        runs: For each window, its run.
        skipped: For each window, the frames of its run that come before it.
        steps: The steps in a window, which has a history before them.
    """

    trajectories: Trajectories
    runs: Indices
    skipped: Indices
    steps: int

    def __len__(self) -> int:
        return len(self.runs)

    def __getitem__(self, windows: Selection) -> "Windows":
        return replace(self, runs=self.runs[windows], skipped=self.skipped[windows])

    def loaded(self) -> "Windows":
        """In memory, each as a run of its own."""
        return self._apart().loaded().windows(self.steps)

    def joined(self) -> Trajectories:
        """The unbroken stretches that the windows cover, each as a run."""
        order = np.lexsort((self.skipped, self.runs))
        runs, skipped = self.runs[order], self.skipped[order]
        begins = (np.diff(runs, prepend=-1) != 0) | (np.diff(skipped, prepend=0) > self.steps)
        first, last = np.flatnonzero(begins), np.flatnonzero(np.roll(begins, -1))
        lengths = skipped[last] - skipped[first] + self.trajectories.history + self.steps
        return self.trajectories[runs[first]].cut(skipped[first], lengths)

    def inputs(self) -> Functions:
        """What the operator reads at each window's first step. It is put together when read."""
        runs = self.trajectories
        shape = self[:0]._stacked().shape[1:]
        values = Stream(lambda some: self[some]._stacked(), np.arange(len(self)), shape)
        return runs._each(self.runs, values, runs.input_labels or runs.labels)

    def outputs(self) -> Functions:
        """The state after each window's first step."""
        runs = self.trajectories
        rows = runs.states.first[self.runs] + self.skipped + runs.history
        return runs._each(self.runs, runs.states.values[rows], runs.labels)

    def on_device(self) -> WindowPool:
        """All of them, with each frame held once."""
        runs = self.trajectories.loaded()
        states = runs.states.values
        frames = Window(
            start=runs._on_device(states),
            mesh=runs._mesh_on_device(),
            constants=runs._constants_on_device(),
            forcing=runs.forcing and runs._on_device(runs.forcing.values),
            intervals=runs.intervals and jnp.asarray(runs.intervals.values, float),
            mask=jnp.asarray(~np.isnan(states)) if runs.constants.masked else None,
            nearest=runs._nearest(states),
        )
        rows = runs.states.first[self.runs] + self.skipped
        numbers, first_rows = (jnp.asarray(each, np.int32) for each in (self.runs, rows))
        return WindowPool(frames, numbers, first_rows, runs.history, self.steps)

    def _apart(self) -> Trajectories:
        runs = self.trajectories
        return runs[self.runs].cut(self.skipped, runs.history + self.steps)

    def _stacked(self) -> Floats:
        """`Window.input` for all of them, in NumPy and with their gaps."""
        runs = self._apart()
        frames, shape = np.arange(runs.history + 1), runs.mesh.shape
        parts = [runs.states.read(frames[:-1])]
        if runs.forcing is not None:
            parts.append(runs.forcing.read(frames))
        parts = [part.reshape(len(part), math.prod(part.shape[1:3]), *shape) for part in parts]
        if runs.intervals is not None:
            intervals = runs.intervals.read(frames[:-1])
            spread = intervals.reshape(*intervals.shape, *[1] * len(shape))
            parts.append(np.broadcast_to(spread, (*intervals.shape, *shape)))
        return np.concatenate([*parts, np.asarray(runs.constants.values)], axis=1)
