"""Refuses a flow whose particles do not carry the viscosity solution, whoever moved them.

For a convex quadratic H that the particles resolve, all of this is settled before compilation, and
costs nothing.
"""

import diffrax
import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from banach import RefusalError, Sampled, refuse_if
from banach_plugins.hamilton_jacobi.analysis.aliasing import (
    is_always_resolved,
    skips_momenta,
    unseen_energy,
)
from banach_plugins.hamilton_jacobi.analysis.convexity import (
    is_always_convex,
    is_convex,
    momentum_reach,
)
from banach_plugins.hamilton_jacobi.dynamics import unit_free
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.solvers.adaptive import worst_particle_controller
from banach_plugins.particles.sheet import Sheet
from banach_plugins.particles.states import State, unpack

#: The most that the unseen part of H may change the solution, as a share of its range.
_MAX_UNSEEN = 0.005
_MOMENTA_TRIED = 16
#: The watch for crossings takes steps this accurate, and no longer than this share of the time.
_WATCH_TOLERANCE = 1e-6
_WATCH_STEP = 1 / 16
_MAX_WATCH_STEPS = 2**15


@eqx.filter_jit
def checked(equation: Equation, start: Sampled, end: Sampled) -> Sampled:
    """`end`, unless the characteristics from `start` to it may miss the viscosity solution."""
    if equation.depends_on_time or equation.tube:
        raise RefusalError(
            "the compiled operator takes neither a Hamiltonian that depends on time nor a tube",
            hint="use `predict`, with the decoder 'viscosity'",
        )
    before, after = jax.lax.stop_gradient((start, end))
    if not is_always_resolved(equation, start.grid):
        end = refuse_if(
            end,
            _misses_detail(equation, before, after),
            f"{start.grid} particles do not resolve the Hamiltonian: it varies between them in a "
            "way that they cannot see",
            hint="raise encoder.points until several particles span its narrowest well and its "
            "shortest period; it must also repeat with the box",
        )
    if is_always_convex(equation):
        return end

    reach = jnp.maximum(*(momentum_reach(equation, each.values) for each in (before, after)))
    not_convex = ~is_convex(equation, reach)
    end = refuse_if(
        end,
        _ever_crosses(equation, before, watch=not_convex),
        "characteristics have crossed or parted abruptly on the way, and the Hamiltonian is not "
        "convex in p, so their values are not the viscosity solution",
        hint="use `predict`, with the decoder 'viscosity'; or choose an earlier data.time or a "
        "smaller input",
    )
    return refuse_if(
        end,
        not_convex & (skips_momenta(equation, before) | skips_momenta(equation, after)),
        f"{start.grid} particles do not resolve the Hamiltonian: it varies abruptly between the "
        "momenta of neighbours",
        hint="raise encoder.points, or smooth the Hamiltonian in p",
    )


def _misses_detail(equation: Equation, start: Sampled, end: Sampled) -> Bool[Array, ""]:
    """Whether what falls between the particles could change the solution noticeably."""
    momenta = []
    value_range = jnp.zeros((), start.values.dtype)
    for particles in (start, end):
        _, p, z = unpack(particles.values.reshape(len(particles.values), -1))
        extremes = jnp.concatenate([p.argmin(axis=1), p.argmax(axis=1)])
        momenta += [p[:, extremes], p[:, :: len(z) // _MOMENTA_TRIED + 1]]
        value_range = jnp.maximum(value_range, jnp.ptp(z))
    gap = unseen_energy(equation, start.grid, jnp.hstack(momenta))
    return gap * equation.time > _MAX_UNSEEN * value_range


def _ever_crosses(equation: Equation, start: Sampled, watch: Bool[Array, ""]) -> Bool[Array, ""]:
    """Whether the sheet folds or tears at any time, if `watch` is true.

    Unless H is convex, a shock erases values for good, even if the characteristics uncross later.
    They are followed here with steps of their own, since a solver or a network gives only the end.
    """
    system = unit_free(equation, start.values)

    def is_broken(t: Array, y: State, args: object, **_: object) -> Array:
        sheet = Sheet.of(start.with_values(system.state(y)))
        return watch & (sheet.is_crossed() | sheet.is_torn())

    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(system.rate),
        diffrax.Tsit5(),
        t0=0.0,
        # Under `vmap`, a branch would run for every sample, but a time of zero takes no steps.
        t1=watch.astype(start.values.dtype),
        dt0=_WATCH_STEP / 4,
        y0=jnp.zeros_like(start.values),
        stepsize_controller=worst_particle_controller(_WATCH_TOLERANCE, _WATCH_STEP),
        event=diffrax.Event(is_broken),
        adjoint=diffrax.ForwardMode(),
        max_steps=_MAX_WATCH_STEPS,
        throw=False,
    )
    return jnp.logical_and(watch, solution.result != diffrax.RESULTS.successful)
