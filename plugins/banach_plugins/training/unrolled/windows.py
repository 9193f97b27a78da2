"""Cuts runs into the windows that train and validate a time step, and varies those windows."""

import logging
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from banach import BanachError, Sampled
from banach.data import Pairs, Trajectories, Window, Windows
from banach.geometry import Floats
from banach.nn import normalising_moments
from banach.training import random_subset

_DEFAULT_STEPS = 4
#: The typical change of a state is measured on this many steps at most, and this many values.
_MEASURED_STEPS = 256
_MEASURED_VALUES = 2**24
#: The loudest noise over the faintest. The loud windows make a step stable, and the others exact.
_NOISE_RANGE = 1000.0

_log = logging.getLogger(__name__)


def training_windows(runs: Trajectories, steps: int | None) -> Windows:
    """Every stretch of so many `steps`. With None, a length that leaves no run out."""
    if steps is None:
        return runs.windows(min(_DEFAULT_STEPS, int(runs.steps.min())))
    if steps > runs.steps.max():
        raise BanachError(
            f"expected at most {runs.steps.max()}, the steps in the longest training run, "
            f"found {steps}",
            hint="lower it, or leave it out",
            key=("training", "objective", "steps"),
        )
    short = np.count_nonzero(runs.steps < steps)
    if short:
        message = "%d of the %d training runs have fewer than %d steps, and are not trained on."
        _log.warning(message, short, len(runs), steps)
    return runs.windows(steps)


def validation_windows(runs: Trajectories, steps: int) -> Windows:
    """Stretches of up to so many `steps`, which overlap by half, from at least half of the runs."""
    steps = min(steps, int(np.median(runs.steps)))
    return runs.windows(steps, stride=max(steps // 2, 1))


def typical_change(pairs: Pairs, history: int) -> Floats:
    """The root mean square of each channel's change in one step, of shape (channel,)."""
    pairs = pairs.sample(_MEASURED_STEPS, _MEASURED_VALUES)
    channels = pairs.outputs.values.shape[1]
    present = pairs.inputs.values[:, (history - 1) * channels : history * channels]
    changes = pairs.outputs.with_values(pairs.outputs.values - present)
    return np.hypot(*normalising_moments(changes))


def with_noise(window: Window, deviations: Floats, key: PRNGKeyArray) -> Window:
    """With Gaussian noise on the start, at a random level up to each channel's of `deviations`."""
    start = window.start
    level_key, noise_key = jax.random.split(key)
    level = _NOISE_RANGE ** -jax.random.uniform(level_key, dtype=start.dtype)
    largest = jnp.asarray(deviations, start.dtype).reshape(1, -1, *[1] * (start.ndim - 2))
    noise = level * largest * jax.random.normal(noise_key, start.shape, start.dtype)
    return replace(window, start=start + noise)


def one_step_of(window: Window, key: PRNGKeyArray) -> Window:
    """One of the window's steps, drawn evenly, which starts from the true states."""
    assert window.targets is not None
    history = len(window.start)
    step = jax.random.randint(key, (), 0, len(window.targets), jnp.int32)

    def cut(frames: Array | None, length: int) -> Any:
        return None if frames is None else jax.lax.dynamic_slice_in_dim(frames, step, length)

    return replace(
        window,
        start=cut(jnp.concatenate([window.start, window.targets]), history),
        forcing=cut(window.forcing, history + 1),
        intervals=cut(window.intervals, history),
        targets=cut(window.targets, 1),
        mask=cut(window.mask, 1),
    )


def on_some_points(window: Window, count: int, key: PRNGKeyArray) -> Window:
    """The window at `count` of its mesh's points, drawn once for all its steps.

    Only padding may be missing from it, since other gaps are filled from points that may be gone.
    """

    def drawn(fields: Array) -> Sampled:
        return random_subset(Sampled(fields.reshape(-1, window.mesh.size), window.mesh), count, key)

    def cut(fields: Array | None) -> Any:
        return None if fields is None else drawn(fields).values.reshape(*fields.shape[:-1], -1)

    return replace(
        window,
        start=cut(window.start),
        mesh=drawn(window.start).mesh,
        constants=cut(window.constants),
        forcing=cut(window.forcing),
        targets=cut(window.targets),
        mask=None,
        nearest=None,
    )
