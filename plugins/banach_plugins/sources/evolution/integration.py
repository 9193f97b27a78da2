"""Advances an equation from frame to frame, with exponax's exponential integrators."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import ClassVar, Protocol

import equinox as eqx
import exponax
import jax
import jax.numpy as jnp
import numpy as np

from banach import BanachError, Grid
from banach.geometry import Floats
from banach_plugins.sources.evolution.fields import on_grid, refined

#: Within a frame, the rate may pass the one that chose the step by this factor.
_RATE_SLACK = 1.2
_MOST_SUBSTEPS = 100_000
#: By the number of axes, the most points on each axis to which a solver's grid is refined.
_MOST_POINTS = {1: 8192, 2: 512}


class Stepper(Protocol):
    """What exponax's steppers and integrators have in common."""

    def step_fourier(self, u_hat: jax.Array) -> jax.Array:
        """One step of the real FFT of a state."""


class Equation(eqx.Module, ABC):
    """An equation u_t = Lu + N(u) on a periodic box, whose linear part is solved exactly.

    Attributes:
        length: The length of each axis.
        courant: The largest product of a step's length and the `rate`.
    """

    length: float = eqx.field(static=True)
    courant: ClassVar[float]

    @abstractmethod
    def stepper(self, shape: tuple[int, ...], step: jax.Array) -> Stepper:
        """A stepper for a grid of this shape and steps of this length."""

    @abstractmethod
    def rate(self, state: jax.Array) -> jax.Array:
        """How fast N changes a state of shape (channel, *shape), as the inverse of a time."""

    def highest_wavenumber(self, state: jax.Array) -> float:
        """The largest wavenumber that N acts on, along one axis of this state's grid."""
        return 2 * math.pi * highest_mode(state.shape[-1]) / self.length


def highest_mode(points: int) -> int:
    """The two-thirds rule: products of two modes up to this one are free of aliasing."""
    return (points - 1) // 3


def integrate(
    equation: Equation,
    initial: Floats,
    grid: Grid,
    *,
    interval: float,
    frames: range,
    tolerance: float,
) -> Floats:
    """Solve an equation in single precision, with the longest steps that its rate allows.

    Args:
        equation: What to solve.
        initial: The state at time zero on the solver's first grid, of shape (channel, *shape).
        grid: Where the solution is wanted. It has no effect on the solver.
        interval: The time between frames.
        frames: The frames that are wanted, of which 0 is the initial state.
        tolerance: If the shortest waves hold more than this share of a frame's norm, the solver
            doubles its points and solves that frame again.

    Returns:
        An array of shape (frame, channel, *grid.shape).
    """
    state, kept = initial.astype(np.float32), []
    with _exponax_settings():
        for frame in range(frames.stop):
            if frame:
                state = _resolved_frame(equation, state, interval, tolerance)
            if frame in frames:
                kept.append(on_grid(state, grid))
    return np.stack(kept)


def _resolved_frame(equation: Equation, state: Floats, interval: float, tolerance: float) -> Floats:
    while True:
        later = _next_frame(equation, state, interval)
        if _share_of_shortest_waves(later) <= tolerance:
            return later
        most = _MOST_POINTS[state.ndim - 1]
        if 2 * state.shape[-1] > most:
            raise BanachError(
                f"the solution has detail that {most} points on each axis do not resolve",
                hint="raise the viscosity, or choose a smaller domain or amplitude",
            )
        state = refined(state)


def _next_frame(equation: Equation, state: Floats, interval: float) -> Floats:
    """The state one `interval` later. If the steps prove too long, they are halved."""
    substeps = max(1, math.ceil(float(_rate(equation, state)) * interval / equation.courant))
    while substeps <= _MOST_SUBSTEPS:
        step = interval / substeps
        later = _repeated(_stepper(equation, state.shape[1:], step), state, np.asarray(substeps))
        if float(_rate(equation, later)) * step <= _RATE_SLACK * equation.courant:  # not for NaN
            return np.asarray(later)
        substeps *= 2
    raise BanachError(
        f"the solver needs more than {_MOST_SUBSTEPS} steps between two frames",
        hint="shorten `interval`, or choose a smaller amplitude",
    )


def _share_of_shortest_waves(state: Floats) -> float:
    """The share of a state's variation that is in the top quarter of the modes that N acts on."""
    points, dimension = state.shape[-1], state.ndim - 1
    spectrum = np.fft.fftn(state.astype(float), axes=range(1, state.ndim))
    power = np.sum(np.abs(spectrum) ** 2, axis=0)
    numbers = np.abs(np.fft.fftfreq(points, 1 / points))
    modes = np.max(np.meshgrid(*[numbers] * dimension, indexing="ij"), axis=0)
    # A state that is constant up to rounding has no detail to resolve.
    variation = max(power[modes > 0].sum(), 1e-6 * power.sum(), 1e-60)
    return math.sqrt(power[modes > 0.75 * highest_mode(points)].sum() / variation)


@contextmanager
def _exponax_settings() -> Iterator[None]:
    # The cache must not depend on the model's precision, and exponax multiplies masks by numbers.
    with (
        jax.enable_x64(False),
        jax.numpy_dtype_promotion("standard"),
        jax.numpy_rank_promotion("allow"),
    ):
        yield


@lru_cache(maxsize=128)
def _stepper(equation: Equation, shape: tuple[int, ...], step: float) -> Stepper:
    # As arrays the numbers are traced, so a viscosity for each run needs only one compilation.
    return _build(jax.tree.map(jnp.asarray, equation), shape, jnp.asarray(step))


@eqx.filter_jit
def _build(equation: Equation, shape: tuple[int, ...], step: jax.Array) -> Stepper:
    return equation.stepper(shape, step)


@jax.jit
def _rate(equation: Equation, state: jax.Array) -> jax.Array:
    return equation.rate(state)


@eqx.filter_jit
def _repeated(stepper: Stepper, state: Floats, count: np.ndarray) -> jax.Array:
    spectrum = jax.lax.fori_loop(
        0, count, lambda _, spectrum: stepper.step_fourier(spectrum), exponax.fft(state)
    )
    later: jax.Array = exponax.ifft(
        spectrum, num_spatial_dims=state.ndim - 1, num_points=state.shape[-1]
    )
    return later
