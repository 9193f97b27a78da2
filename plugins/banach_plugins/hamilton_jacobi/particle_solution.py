"""The compiled operator's answer with an estimate of its error, on as many particles as needed."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from banach import Grid, Operator, RefusalError, Sampled, raising_refusals
from banach.geometry import Mesh
from banach_plugins.hamilton_jacobi import fourier
from banach_plugins.hamilton_jacobi.encoder.modules import Launch
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.flows.modules import NetworkFlow, SolvedFlow
from banach_plugins.hamilton_jacobi.flows.samples import solved
from banach_plugins.hamilton_jacobi.solution import Solution
from banach_plugins.hamilton_jacobi.solvers.settings import Adaptive
from banach_plugins.particles.sheet import Sheet
from banach_plugins.particles.states import State, unpack

_MOST_PARTICLES = 2**21
_CHECKED_PARTICLES = 2048
#: The adaptive solver's error over a whole path, as a multiple of its tolerance for one step.
_STEPS_ERROR = 100


class _Attempt(NamedTuple):
    values: Array
    start: State
    end: State
    #: The error of interpolating between the particles, and of detail that they cannot hold.
    coarseness: Array
    #: The most that the particles' own initial data differ from the samples.
    change: Array


def by_particles(
    operator: Operator,
    equation: Equation,
    initial: Sampled,
    query: Mesh,
    tolerance: float | None,
    data_error: float,
) -> Solution:
    """The solution from one sheet of particles, which are multiplied until they meet a tolerance.

    Args:
        operator: HJ-Net, with the decoder `viscosity`.
        equation: The problem. Its time need not be the operator's.
        initial: Samples on a periodic grid.
        query: Where the solution is wanted.
        tolerance: The largest error to accept. With none, the operator's own particles are used.
        data_error: What the samples leave unknown.

    Raises:
        RefusalError: If the operator refuses, or more particles would not meet the tolerance.
    """
    operator = _for_equation(operator, equation)
    decoder: Any = operator.decoder
    while True:
        with raising_refusals():
            attempt = jax.device_get(_attempt(operator, initial, query))
        count = attempt.end.shape[1]
        rounding = 30 * float(np.finfo(attempt.end.dtype).eps) * np.abs(attempt.end[-1]).max()
        flow_error = _flow_error(operator, equation, attempt)
        rest = data_error + flow_error + rounding + (decoder.tolerance or 0)
        error = float(attempt.coarseness + attempt.change + rest)
        if tolerance is None or error <= tolerance:
            return Solution(attempt.values, error, f"characteristics, {count} particles an axis")

        # Noise was removed if the particles held all the detail, and still changed the samples.
        if count > max(initial.grid.shape):
            rest += attempt.change
        if rest < tolerance:
            excess = float(error - rest) / float(tolerance - rest)
            count = _round_up(1.2 * count * excess ** (1 / decoder.nodes))
        too_many = count**equation.domain.dimension > _MOST_PARTICLES
        if rest >= tolerance or too_many or not isinstance(operator.encoder, Launch):
            raise RefusalError(
                f"the particles reach an error of {error:.2g}, and not {tolerance:.2g}",
                hint="raise data.tolerance",
            )
        labels = Grid.of(operator.encoder.labels.domain, count)
        operator = replace(
            operator, encoder=replace(operator.encoder, labels=labels, modes=(count - 1) // 2)
        )


def _for_equation(operator: Operator, equation: Equation) -> Operator:
    """The operator, moved to another time if that is asked for. A network knows only its own."""
    decoder: Any = operator.decoder
    if decoder.equation == equation:
        return operator
    flow = operator.approximator
    exact = flow.exact if isinstance(flow, NetworkFlow) else flow
    solver = exact.solver if isinstance(exact, SolvedFlow) else Adaptive()
    decoder = replace(decoder, equation=equation)
    return replace(operator, approximator=SolvedFlow(equation, solver), decoder=decoder)


@eqx.filter_jit
def _attempt(operator: Operator, initial: Sampled, query: Mesh) -> _Attempt:
    decoder: Any = operator.decoder
    with jax.default_matmul_precision("highest"):
        start: Any = operator.encoder(initial)
        end: Any = operator.approximator(start)
        values = decoder(end, query).values[0]
    carried = fourier.on_grid(fourier.analyse(start.values[-1], start.grid), initial.grid)
    coarseness = Sheet.of(end).interpolation_error(decoder.nodes).max()
    change = jnp.abs(carried - initial.values[0]).max()
    return _Attempt(values, start.values, end.values, coarseness, change)


def _flow_error(operator: Operator, equation: Equation, attempt: _Attempt) -> float:
    """The error in u from moving the particles, measured unless the solver controls it."""
    flow = operator.approximator
    start, end = (state.reshape(len(state), -1) for state in (attempt.start, attempt.end))
    if isinstance(flow, SolvedFlow) and isinstance(flow.solver, Adaptive):
        return _STEPS_ERROR * flow.solver.tolerance * float(np.ptp(start[-1]) + np.ptp(end[-1]))
    chosen = np.random.default_rng(0).permutation(start.shape[1])[:_CHECKED_PARTICLES]
    exact: Any = solved(equation, Adaptive(), np.asarray(start[:, chosen], float))
    astray, _, excess = unpack(np.asarray(end[:, chosen]) - exact)
    return float(np.abs(excess - np.sum(unpack(exact)[1] * astray, axis=0)).max())


def _round_up(count: float) -> int:
    """The next of 64, 96, 128, 192 and so on, so that inputs share their compiled programs."""
    power = 2 ** math.floor(math.log2(count))
    return int(power * (1.5 if count <= 1.5 * power else 2))
