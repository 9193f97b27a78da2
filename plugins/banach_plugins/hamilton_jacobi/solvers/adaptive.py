"""Dormand and Prince's eighth-order method, with steps chosen for the worst particle."""

import diffrax
import equinox as eqx
import jax.numpy as jnp
import numpy as np

from banach import refuse_if
from banach_plugins.hamilton_jacobi.dynamics import unit_free
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.particles.states import State


def worst_particle_controller(
    tolerance: float, longest_step: float | None = None
) -> "diffrax.PIDController":
    """Step size control in the maximum norm. In a mean, one bad particle would hide."""
    return diffrax.PIDController(
        rtol=tolerance, atol=tolerance, dtmax=longest_step, norm=lambda error: jnp.abs(error).max()
    )


@eqx.filter_jit
def integrate(equation: Equation, start: State, tolerance: float, max_steps: int) -> State:
    """The state after `equation.time`, with a unit-free error of `tolerance` in each step."""
    tolerance = max(tolerance, 4 * float(np.finfo(start.dtype).eps))
    system = unit_free(equation, start)
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(system.rate),
        diffrax.Dopri8(),
        t0=0.0,
        t1=1.0,
        dt0=1 / 8,
        y0=jnp.zeros_like(start),
        stepsize_controller=worst_particle_controller(tolerance),
        max_steps=max_steps,
        throw=False,
    )
    end = system.state(jnp.asarray(solution.ys)[0])
    return refuse_if(
        end,
        (solution.result != diffrax.RESULTS.successful) | ~jnp.isfinite(end).all(),
        f"the characteristics could not be followed to time {equation.time:g} in {max_steps} steps",
        hint="the Hamiltonian must be smooth at these momenta, and `banach compile` shows if "
        "they can grow without bound; otherwise raise the solver's `max_steps`",
    )
