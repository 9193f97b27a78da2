import diffrax
import equinox as eqx
import jax.numpy as jnp
import numpy as np

from banach import refuse_if
from banach_plugins.hamilton_jacobi.dynamics import velocity
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.particles.states import State


@eqx.filter_jit
def integrate(equation: Equation, start: State, tolerance: float, max_steps: int) -> State:
    tolerance = max(tolerance, 4 * float(np.finfo(start.dtype).eps))
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(lambda time, state, args: velocity(equation, state)),
        diffrax.Dopri8(),
        t0=0.0,
        t1=equation.time,
        dt0=equation.time / 8,
        y0=start,
        # The default norm is a mean, in which one bad particle would hide among the rest.
        stepsize_controller=diffrax.PIDController(
            rtol=tolerance, atol=tolerance, norm=lambda error: jnp.abs(error).max()
        ),
        max_steps=max_steps,
        throw=False,
    )
    end: State = jnp.asarray(solution.ys)[0]
    return refuse_if(
        end,
        (solution.result != diffrax.RESULTS.successful) | ~jnp.isfinite(end).all(),
        f"the characteristics could not be followed to time {equation.time:g} in {max_steps} steps",
        hint="the Hamiltonian must be smooth at these momenta, and `banach compile` shows if "
        "they can grow without bound; otherwise raise the solver's `max_steps`",
    )
