"""Solves an equation on one grid, from time 0 through a list of times."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, final

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from banach import Grid, RefusalError
from banach.geometry import Floats
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.grid.inflow import carried, open_ends
from banach_plugins.hamilton_jacobi.grid.scheme import Scheme, SlopeRange, Values
from banach_plugins.hamilton_jacobi.initial import InitialData
from banach_plugins.hamilton_jacobi.solution import UnusableDataError

_COURANT = 0.75
#: The speeds are found again at least this often, for the slopes that u has by then.
_STRETCHES = 8
#: If H depends on time, its speeds are sampled at this many times of a stretch.
_TIME_SAMPLES = 5
#: The speeds hold for slopes that leave their range by up to this share of it, plus this share of
#: the largest slope along any axis.
_MARGIN, _SHARED_MARGIN = 0.15, 0.01
_MAX_RETRIES = 30


class _State(NamedTuple):
    time: Float[Array, ""]
    values: Values
    #: The least values so far.
    least: Values
    doubt: Values
    entered: Float[Array, " end"]
    steps: Int[Array, ""]


@final
@dataclass(frozen=True)
class Run:
    """The result on one grid.

    Attributes:
        grid: The grid.
        values: For each time, the answer at the nodes.
        doubts: For each time, how far each value may be off through what lies beyond the data.
        entered: For each of the `open_ends`, the furthest that anything came in through it.
        work: The number of nodes times the number of steps.
    """

    grid: Grid
    values: list[Floats]
    doubts: list[Floats]
    entered: Floats
    work: int


def march(
    equation: Equation, initial: InitialData, grid: Grid, times: Sequence[float], max_work: float
) -> Run:
    """Solve on a grid, as `Scheme` describes it. JAX must be in 64-bit mode.

    Args:
        equation: The equation.
        initial: The data, which must hold on the whole grid.
        grid: The grid.
        times: Rising elapsed times, of which the last is the equation's.
        max_work: The most nodes × steps.

    Raises:
        RefusalError: If it would take more work, or the solution stops being finite.
    """
    first = jnp.asarray(initial.at(grid.coordinates))
    if not np.isfinite(first).all():
        raise UnusableDataError("the initial data are not finite at every point of the grid")
    doubt = jnp.asarray(initial.doubt_outside(grid.coordinates))
    entered = np.zeros(len(open_ends(equation)))
    state = _State(
        jnp.asarray(np.float64(0)),
        first,
        first,
        doubt,
        jnp.asarray(entered),
        jnp.asarray(np.int64(0)),
    )
    scheme = Scheme(equation, grid)
    is_least = equation.tube and not equation.backward
    values, doubts = [], []
    for time in times:
        state = _advanced_to(scheme, state, first, time, max_work / grid.size)
        values.append(np.asarray(state.least if is_least else state.values))
        doubts.append(np.asarray(state.doubt))
    return Run(grid, values, doubts, np.asarray(state.entered), int(state.steps) * grid.size)


def _advanced_to(
    scheme: Scheme, state: _State, first: Values, time: float, max_steps: float
) -> _State:
    duration = scheme.equation.time
    wanted = np.array([[np.inf], [-np.inf]]).repeat(first.ndim, axis=1)
    retries = 0
    while (now := float(state.time)) < time:
        until = min(time, now + duration / _STRETCHES)
        limit = max_steps - int(state.steps)
        state, tried, steps_left = _stretch(scheme, state, first, until, wanted, limit)
        if steps_left > limit:
            raise RefusalError(
                f"a grid of {scheme.grid} needs about {float(steps_left):.2g} more steps, and the "
                f"limit is {max_steps:.2g}",
                hint="take a shorter time or a coarser input, or raise decoder.grid.max_work",
            )
        is_stuck = float(state.time) == now
        retries = retries + 1 if is_stuck else 0
        if not np.isfinite(tried).all() or retries > _MAX_RETRIES:
            raise RefusalError(
                f"the solution stops being finite and continuous after a time of {now:.3g}",
                hint="check that H has a value for every slope of u, and that the boundary values "
                "agree with the initial data",
            )
        if float(state.time) < until:
            wanted = np.asarray(tried)
        else:
            wanted = np.array([[np.inf], [-np.inf]]).repeat(first.ndim, axis=1)
    return state


@partial(jax.jit, static_argnums=0)
def _stretch(
    scheme: Scheme, state: _State, first: Values, until: Array, wanted: SlopeRange, limit: Array
) -> tuple[_State, SlopeRange, Float[Array, ""]]:
    """Take steps with one set of speeds, until a time or until the slopes outgrow those speeds.

    Args:
        scheme: The scheme.
        state: Where to begin.
        first: The initial values.
        until: The time to reach.
        wanted: Slopes that the speeds must hold for, besides those of the state.
        limit: No step is taken if the equation's whole time would take more than this many.

    Returns:
        The last state whose slopes the speeds held for, the slopes of the last step that was
        tried, and the steps that remain at these speeds.
    """
    equation = scheme.equation
    present = scheme.slope_range(state.values)
    lower, upper = jnp.minimum(present[0], wanted[0]), jnp.maximum(present[1], wanted[1])
    lengths = np.array([axis.length for axis in scheme.grid.domain.axes])
    # Slopes may soon grow along an axis on which u is still constant.
    shared = _SHARED_MARGIN * jnp.max(jnp.maximum(-lower, upper) * lengths) / lengths
    margin = _MARGIN * (upper - lower) + shared
    allowed = jnp.stack([lower - margin, upper + margin])
    times = jnp.linspace(state.time, until, _TIME_SAMPLES if equation.depends_on_time else 1)
    speeds = scheme.top_speeds(allowed, times)
    crossings = jnp.max(sum(speed / h for speed, h in zip(speeds, scheme.spacings, strict=True)))
    # Even if nothing moves, a finer grid takes shorter steps, so that it is more accurate.
    longest = jnp.minimum(_COURANT / crossings, 2 * equation.time / max(scheme.grid.shape))
    steps_left = (equation.time - state.time) / longest

    def fits(slopes: SlopeRange) -> Array:
        return jnp.all((allowed[0] <= slopes[0]) & (slopes[1] <= allowed[1]))

    def goes_on(pair: tuple[_State, SlopeRange]) -> Array:
        return (pair[0].time < until) & fits(pair[1]) & (steps_left <= limit)

    def step(pair: tuple[_State, SlopeRange]) -> tuple[_State, SlopeRange]:
        old = pair[0]
        time = jnp.minimum(old.time + longest, until)
        length = time - old.time
        values = scheme.step(old.values, old.time, length, speeds, allowed)
        doubt, entered = old.doubt, old.entered
        if len(entered):
            doubt, distances = carried(scheme, doubt, old.values, old.time, length, allowed)
            entered += distances
        if equation.tube and equation.backward:
            # A path may stop at once, which the other player cannot prevent.
            values = jnp.minimum(values, first)
        new = _State(time, values, jnp.minimum(old.least, values), doubt, entered, old.steps + 1)
        slopes = jnp.where(jnp.isfinite(values).all(), scheme.slope_range(values), jnp.nan)
        return jax.tree.map(partial(jnp.where, fits(slopes)), new, old), slopes

    state, tried = jax.lax.while_loop(goes_on, step, (state, present))
    return state, tried, steps_left
