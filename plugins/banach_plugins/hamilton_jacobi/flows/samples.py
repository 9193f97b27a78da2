"""Single characteristics, spread evenly over the part of phase space that a flow must cover."""

import jax
import jax.numpy as jnp
import numpy as np
from scipy.stats import qmc

from banach import raising_refusals
from banach.geometry import Floats
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.solvers.settings import CharacteristicSolver
from banach_plugins.particles.states import positions_in

#: A fit is worst at the edge of its data, so the data reach past the momenta that it serves.
_OVERSHOOT = 1.05


def starting_states(equation: Equation, max_momentum: float, count: int, seed: int) -> Floats:
    """`count` states (q, p, 0) from a Halton sequence, of shape (2 × dimension + 1, count)."""
    dimension = equation.domain.dimension
    fractions = qmc.Halton(2 * dimension, seed=seed).random(count).T
    momenta = _OVERSHOOT * max_momentum * (2 * fractions[dimension:] - 1)
    positions = positions_in(equation.domain, fractions[:dimension])
    return np.concatenate([positions, momenta, np.zeros((1, count))])


def solved(equation: Equation, solver: CharacteristicSolver, starts: Floats) -> Floats:
    """Where `starts` end, in double precision whatever the model uses."""
    with jax.enable_x64(True), raising_refusals():
        return np.asarray(solver.advance(equation, jnp.asarray(starts)))
