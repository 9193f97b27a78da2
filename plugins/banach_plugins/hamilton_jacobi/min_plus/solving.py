"""Solves by characteristics: on one sheet of particles if that serves, and otherwise by fans."""

from contextlib import suppress

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from banach import Grid, Operator, RefusalError, Sampled
from banach.geometry import Floats, Mesh
from banach_plugins.hamilton_jacobi import fourier
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.flows.modules import NetworkFlow
from banach_plugins.hamilton_jacobi.initial import Formula, InitialData, Samples
from banach_plugins.hamilton_jacobi.min_plus import refining
from banach_plugins.hamilton_jacobi.min_plus.learned import Learned
from banach_plugins.hamilton_jacobi.min_plus.paths import ConvexForm
from banach_plugins.hamilton_jacobi.min_plus.plans import DEFAULT_AIM
from banach_plugins.hamilton_jacobi.min_plus.survey import has_corners
from banach_plugins.hamilton_jacobi.particle_solution import by_particles
from banach_plugins.hamilton_jacobi.solution import Solution, UnusableDataError
from banach_plugins.particles.spaces import label_domain

#: Samples that leave more than this share of their range unknown do not determine a function.
_MOST_UNKNOWN = 0.1
#: A series errs by about this multiple of its waves of under 2.5 cells, if the data have a kink.
_TAIL_FACTOR = 8
#: A smooth series is sampled this finely for a spline to stand for it.
_FINE_POINTS = {1: 1024, 2: 192, 3: 64}


def by_characteristics(
    operator: Operator,
    equation: Equation,
    initial: Sampled | Formula,
    query: Mesh,
    tolerance: float | None,
) -> Solution:
    """The viscosity solution, with an estimate of its largest error.

    Args:
        operator: HJ-Net with the decoder `viscosity`, for its particles and any learned flow.
        equation: The problem. Its time need not be the operator's.
        initial: The initial data, as samples on a grid or as an expression.
        query: Where the solution is wanted.
        tolerance: The largest error to accept, or None for the default.

    Raises:
        RefusalError: If characteristics cannot give it, though a grid scheme may.
        UnusableDataError: If the data do not determine it to the tolerance.
    """
    if equation.tube:
        hint = "set decoder.method to 'auto' or 'grid'"
        raise RefusalError("characteristics give no tube", hint=hint)
    data: InitialData
    if isinstance(initial, Formula):
        data = initial
        if not np.isfinite(data.at(data.places())).all():
            hint = "check its square roots, logarithms and divisions"
            raise UnusableDataError("the initial data are not finite all over the box", hint=hint)
    else:
        data = _function_through(initial)
        if _suits_one_sheet(equation, data):
            with suppress(RefusalError):
                return by_particles(operator, equation, initial, query, tolerance, data.error)
        # This comes second, because the particles' encoder can remove noise.
        _check_determined(data, tolerance)

    points = np.asarray(query.coordinates, float).reshape(equation.domain.dimension, -1)
    _check_inside(equation, points)
    found = None
    if (learned := _learned_flow(operator, equation)) is not None:
        try:
            found = refining.solve(equation, data, points, tolerance, learned)
        except RefusalError:
            if isinstance(operator.approximator, NetworkFlow) and operator.approximator.refuses:
                raise
    values, error, method = found or refining.solve(equation, data, points, tolerance)
    return Solution(values.reshape(query.shape), error, f"characteristics, {method}")


def _function_through(initial: Sampled) -> Samples:
    """A spline through the samples, or their Fourier series if that is the more certain."""
    grid, values = initial.grid, np.asarray(initial.values[0], float)
    if not np.isfinite(values).all():
        hint = "remove or repair its NaN and infinite values"
        raise UnusableDataError("the input is not finite", hint=hint)
    spline = Samples(grid, values)
    if grid.stretched or not all(axis.periodic for axis in grid.domain.axes):
        return spline
    shape = tuple(max(count, _FINE_POINTS[len(grid.shape)]) for count in grid.shape)
    fine = Grid(label_domain(grid.domain), shape)
    with jax.enable_x64(True):
        resampled, tail = jax.device_get(_resampled(jnp.asarray(values), grid, fine))
    if _TAIL_FACTOR * tail < spline.error / 4:
        return Samples(fine, resampled, error=_TAIL_FACTOR * float(tail))
    return spline


@eqx.filter_jit
def _resampled(values: Array, grid: Grid, fine: Grid) -> tuple[Array, Array]:
    """The series through samples on a finer grid, and the size of its shortest waves."""
    series = fourier.analyse(values, grid)
    trusted = [int(axis.cells(points) / 2.5) for axis, points in grid.axes]
    tail = fourier.on_grid(fourier.above(series, trusted), grid)
    return fourier.on_grid(series, fine), jnp.abs(tail).max()


def _suits_one_sheet(equation: Equation, data: Samples) -> bool:
    """Whether the compiled operator may answer well. Compiling it takes seconds."""
    if not equation.is_periodic or equation.depends_on_time:
        return False
    if data.is_kinked and data.error > DEFAULT_AIM * data.spread:
        return False
    reach = np.array([data.spread / axis.length for axis in equation.domain.axes])
    with suppress(RefusalError), np.errstate(all="ignore"):
        return not has_corners(ConvexForm(equation, 1.0), reach)
    return True


def _check_determined(data: Samples, tolerance: float | None) -> None:
    rounding = 100 * np.finfo(float).eps * np.abs(data.at(data.places())).max()
    if data.error > _MOST_UNKNOWN * data.spread + rounding:
        raise UnusableDataError(
            f"the input's grid of {data.grid} does not resolve it: between the samples, it is "
            f"uncertain by {data.error:.2g}, which is over {_MOST_UNKNOWN:.0%} of its range",
            hint="sample the input more finely, or smooth it if that detail is noise",
        )
    if tolerance is not None and data.error >= tolerance:
        raise UnusableDataError(
            f"between its samples the input is uncertain by {data.error:.2g}, which is more than "
            f"the tolerance of {tolerance:.2g}",
            hint="sample it more finely, give it as an expression in data.initial, or raise "
            "data.tolerance",
        )


def _check_inside(equation: Equation, points: Floats) -> None:
    for wall in equation.walls:
        axis = equation.domain.axes[wall.axis]
        if np.any(wall.outward * (points[wall.axis] - wall.position) > 1e-6 * axis.length):
            message = f"a point lies beyond the wall at {axis.name} = {wall.position:g}"
            raise UnusableDataError(message, hint="ask only for points in the box")


def _learned_flow(operator: Operator, equation: Equation) -> Learned | None:
    flow = operator.approximator
    if not isinstance(flow, NetworkFlow) or flow.exact.equation != equation:
        return None
    lengths = np.array([axis.length for axis in equation.domain.axes])
    return Learned(flow.on_host, flow.steps, lengths, flow.max_momentum)
