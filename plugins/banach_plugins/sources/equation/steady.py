"""Solves a steady system by Newton's method on Optimistix, with GMRES for each step."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import lineax
import numpy as np
import optimistix
from jax.scipy.linalg import lu_factor, lu_solve
from jaxtyping import Array

from banach.geometry import Floats
from banach.physics import Term, derivative, expanded, order
from banach_plugins.sources.equation.collocation import Collocation, along
from banach_plugins.sources.equation.modes import Modes, modes_of

_MOST_NEWTON_STEPS = 40
_RESTART = 16


def settle(system: Collocation, tolerance: float) -> Floats | None:
    """The solution, of shape (row, *nodes), or None if Newton's method did not converge."""
    modes = modes_of(system.form, system.nodes) if len(system.shape) > 1 else None
    state, succeeded = _newton(system, modes, jnp.asarray(tolerance))
    return np.asarray(state) if succeeded else None


@eqx.filter_jit
def _newton(
    system: Collocation, modes: list[list[Modes]] | None, tolerance: Array
) -> tuple[Array, Array]:
    free = jnp.asarray(system.free)
    axes = tuple(range(1, free.ndim))

    def filled(state: Array) -> Array:
        return system.constrained(0.0, free * state)

    def residual(state: Array) -> Array:
        return free * system.values(system.form.terms, 0.0, filled(state))

    # It starts from the mean of the values that the faces give.
    on_faces = system.with_given_values(0.0, jnp.zeros_like(free))
    count = jnp.maximum(jnp.sum(on_faces != 0, axes, float, keepdims=True), 1)
    guess = free * jnp.sum(on_faces, axes, keepdims=True) / count
    if modes is None:
        inverse = _dense_inverse(residual, guess, free)
    else:
        inverse = _separable_inverse(system, modes, filled(guess))

    # After the approximate inverse, and in units of each row's size, all is of order one.
    sizes = jnp.abs(filled(guess - inverse(residual(guess)))).max(axes, keepdims=True)
    sizes = jnp.where(sizes > 0, sizes, jnp.where(sizes.max() > 0, sizes.max(), 1.0))

    def scaled_residual(scaled: Array, _: Any) -> Array:
        return inverse(residual(sizes * scaled)) / sizes + (1 - free) * scaled

    gmres = lineax.GMRES(rtol=1e-3, atol=tolerance / 10, restart=_RESTART, max_steps=40)
    solution: optimistix.Solution[Array, None] = optimistix.root_find(
        scaled_residual,
        optimistix.Newton(rtol=0.0, atol=tolerance, linear_solver=gmres),  # type: ignore[arg-type]
        guess / sizes,
        max_steps=_MOST_NEWTON_STEPS,
        throw=False,
    )
    remaining = jnp.abs(scaled_residual(solution.value, None)).max()
    state = filled(sizes * solution.value)
    return state, remaining <= tolerance * jnp.minimum(jnp.abs(state / sizes).max() * 10, 1)


def _dense_inverse(
    residual: Callable[[Array], Array], guess: Array, free: Array
) -> Callable[[Array], Array]:
    """The inverse of the Jacobian at `guess`."""
    jacobian = jax.jacfwd(residual)(guess).reshape(guess.size, guess.size)
    factors = lu_factor(jacobian + jnp.diag(1 - free.ravel()))
    return lambda values: lu_solve(factors, values.ravel()).reshape(values.shape)


def _separable_inverse(
    system: Collocation, modes: list[list[Modes]], guess: Array
) -> Callable[[Array], Array]:
    """For each row, the inverse of c + Σ c_axis ∂ᵏ/∂axisᵏ, with its equation's mean factors."""
    physics = system.form.physics

    def mean_coefficient(term: Term, leaf: Term) -> Array:
        def mean(nudge: Array) -> Array:
            return system.value(expanded(term), 0.0, guess, nudges={leaf: nudge}).mean()

        return jnp.asarray(jax.jacfwd(mean)(jnp.zeros(())))

    spectra = []
    for output, term, own in zip(physics.outputs, system.form.terms, modes, strict=True):
        lines, gentlest = [], []
        for line, along_line in zip(system.nodes, own, strict=True):
            count = order(term, line.axis.name, output.channel)
            coefficient = mean_coefficient(term, derivative(output, *[line.axis.name] * count))
            lines.append(coefficient * along_line.eigenvalues)
            gentlest.append(coefficient * (-1) ** (count // 2) / line.axis.length**count)
        spectrum = reduce(jnp.add.outer, lines) + mean_coefficient(term, output)
        # A Robin condition counts here as Neumann's, which leaves a constant undecided.
        least = sum(gentlest)
        spectra.append(jnp.where(jnp.abs(spectrum) < 1e-3 * jnp.abs(least), least, spectrum))

    def inverse(values: Array) -> Array:
        rows = []
        for row, spectrum, own in zip(values, spectra, modes, strict=True):
            for axis, each in enumerate(own):
                row = along(each.to_modes, row, axis)
            row = row / spectrum
            for axis, each in enumerate(own):
                row = along(each.from_modes, row, axis)
            rows.append(row)
        return jnp.stack(rows)

    return inverse
