"""Rolls out from unlabelled arrays, in a way that JAX can trace."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

from banach.data.window import Window
from banach.errors import BanachError
from banach.geometry.grids import Grid
from banach.geometry.sampled import Mesh
from banach.model.calling import in_own_precision
from banach.model.metadata import Metadata
from banach.operator.operator import Operator
from banach.operator.queries import grid_of_unlabelled
from banach.operator.rollout import unroll
from banach.spaces.layouts import spatial_axes
from banach.spaces.stepping import KNOWN_ROLES, Stepping


def traced_rollout(
    operator: Operator, metadata: Metadata, start: Any, steps: int, options: Mapping[str, Any]
) -> Array:
    """The states of one run after each step, with no checks of their values.

    Args:
        operator: The model's operator.
        metadata: Its metadata.
        start: The history, of shape (time, *domain axes, channel). One state needs no axis of
            time, and one channel no axis of channels.
        steps: The number of steps.
        options: `parameters`, `static`, `forcing` and `time_step`, as `Model.rollout` has them.

    Returns:
        An array of shape (step, *domain axes, channel), with an axis of channels if `start` has.
    """
    problem = metadata.spec.problem
    stepping = problem.stepping or Stepping()
    for name in options.keys() - {*KNOWN_ROLES, "time_step"}:
        raise BanachError(f"under jit, vmap and grad, a rollout takes no `{name}`")
    if operator.input != stepping.input_space(operator.output) or operator.input.masked:
        raise BanachError(
            f"expected a step in time with no features or missing values, found {operator.input}",
            hint="roll out with no JAX transformation, or use `banach.operator.unroll`",
        )
    given = {name: each for name, each in options.items() if each is not None}
    labels = operator.output.labels
    if stepping.uneven and labels is not None:
        given.setdefault("time_step", labels.time_step)

    def apply(operator: Operator, start: Any, given: Any) -> Array:
        start = jnp.asarray(start, operator.hardware.dtype)
        history, has_channels = _history(operator, start, stepping.history)
        mesh = _mesh(operator, history.shape[2:])
        window = _window(history, mesh, steps, stepping, given)
        states = unroll(operator, window, steps, rematerialise=True)
        return jnp.moveaxis(states, 1, -1) if has_channels else states[:, 0]

    return in_own_precision(apply, metadata, operator, start, given)


def _history(operator: Operator, start: Array, history: int) -> tuple[Array, bool]:
    """The start as (time, channel, *shape), and whether it had an axis of channels."""
    rank, channels = len(spatial_axes(operator.output)), operator.output.channels
    has_channels = channels > 1 or (start.ndim > rank and start.shape[-1] == 1)
    frames = start if has_channels else start[..., None]
    frames = frames[None] if frames.ndim == rank + 1 else frames
    if frames.ndim != rank + 2 or (len(frames), frames.shape[-1]) != (history, channels):
        raise BanachError(
            f"expected one run's last {history} state(s) in {operator.output}, found an array of "
            f"shape {start.shape}",
            hint="under jit, vmap and grad a rollout takes one run; for several, use jax.vmap",
        )
    return jnp.moveaxis(frames, -1, 1), has_channels


def _mesh(operator: Operator, shape: tuple[int, ...]) -> Mesh:
    trained = operator.sampling.input
    if operator.input.layout == "grid":
        return grid_of_unlabelled(operator, shape)
    if isinstance(trained, Grid) or shape != trained.shape:
        message = "under jit, vmap and grad, scattered states must be at the points of training"
        raise BanachError(message, hint="use `banach.operator.unroll`, which takes any mesh")
    return trained


def _window(
    history: Array, mesh: Mesh, steps: int, stepping: Stepping, given: Mapping[str, Any]
) -> Window:
    frames = len(history) + steps
    parts = {
        role: _known(role, given.get(role), getattr(stepping, role), history, frames)
        for role in KNOWN_ROLES
    }
    constants = [parts[role] for role in ("static", "parameters") if parts[role] is not None]
    intervals = None
    if "time_step" in given:
        intervals = jnp.asarray(given["time_step"], history.dtype)
        if not stepping.uneven or intervals.shape not in ((), (frames - 1,)):
            raise BanachError(
                "expected a model of uneven times, and one time step or one after each state"
            )
        intervals = jnp.broadcast_to(intervals, (frames - 1,))
    joined = jnp.concatenate(constants) if constants else None
    return Window(history, mesh, joined, parts["forcing"], intervals)


def _known(role: str, given: Any, names: tuple[str, ...], history: Array, frames: int) -> Any:
    """A role's channels on the mesh: (channel, *shape), after an axis of frames for a forcing."""
    if given is None and not names:
        return None
    if given is None or not names or (isinstance(given, dict) and set(given) != set(names)):
        raise BanachError(f"expected as {role}: {', '.join(names) or 'nothing'}")
    if isinstance(given, dict):
        channels = [jnp.asarray(given[name], history.dtype) for name in names]
    else:
        array = jnp.asarray(given, history.dtype)
        is_joined = len(names) > 1 or (array.ndim > (role == "forcing") and array.shape[-1] == 1)
        channels = list(jnp.moveaxis(array, -1, 0)) if is_joined else [array]
    leading, shape = (frames,) if role == "forcing" else (), history.shape[2:]
    for channel in channels:
        if len(channels) != len(names) or channel.shape not in (leading, (*leading, *shape)):
            raise BanachError(
                f"expected {len(names)} channel(s) of {role}, each of shape {leading} or "
                f"{(*leading, *shape)}, found {len(channels)} of shape {channel.shape}"
            )
    spread = [jax.lax.broadcast_in_dim(c, (*leading, *shape), range(c.ndim)) for c in channels]
    return jnp.stack(spread, axis=len(leading))
