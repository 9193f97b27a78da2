"""Solves a steady system by Newton's method on Optimistix, with GMRES for each step."""

from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Any, TypeAlias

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
from banach_plugins.sources.equation.forms import Form
from banach_plugins.sources.equation.nodes import Nodes

_MOST_NEWTON_STEPS = 40
_RESTART = 16

#: The highest derivative along one axis, diagonalised: its eigenvalues, and the matrices to and
#: from its eigenvectors.
_Modes: TypeAlias = tuple[Array, Array, Array]


def settle(system: Collocation, tolerance: float) -> Floats | None:
    """The solution, of shape (row, *nodes), or None if Newton's method did not converge."""
    modes = _modes(system.form, system.nodes) if len(system.shape) > 1 else None
    state, succeeded = _newton(system, modes, jnp.asarray(tolerance))
    return np.asarray(state) if succeeded else None


@eqx.filter_jit
def _newton(
    system: Collocation, modes: list[list[_Modes]] | None, tolerance: Array
) -> tuple[Array, Array]:
    free = jnp.asarray(system.free)
    axes = tuple(range(1, free.ndim))

    def filled(state: Array) -> Array:
        return system.constrained(0.0, free * state)

    def residual(state: Array) -> Array:
        return free * system.values(system.form.terms, 0.0, filled(state))

    # It starts from the mean of the values that the faces give.
    on_faces = (1 - free) * filled(jnp.zeros_like(free))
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
    solution = optimistix.root_find(
        scaled_residual,
        optimistix.Newton(rtol=0.0, atol=tolerance, linear_solver=gmres),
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
    system: Collocation, modes: list[list[_Modes]], guess: Array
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
        for line, (eigenvalues, _, _) in zip(system.nodes, own, strict=True):
            count = order(term, line.axis.name, output.channel)
            coefficient = mean_coefficient(term, derivative(output, *[line.axis.name] * count))
            lines.append(coefficient * eigenvalues)
            gentlest.append(coefficient * (-1) ** (count // 2) / line.axis.length**count)
        spectrum = reduce(jnp.add.outer, lines) + mean_coefficient(term, output)
        # A Robin condition counts here as Neumann's, which leaves a constant undecided.
        least = sum(gentlest)
        spectra.append(jnp.where(jnp.abs(spectrum) < 1e-3 * jnp.abs(least), least, spectrum))

    def inverse(values: Array) -> Array:
        rows = []
        for row, spectrum, own in zip(values, spectra, modes, strict=True):
            for axis, (_, to_modes, _) in enumerate(own):
                row = along(to_modes, row, axis)
            row = row / spectrum
            for axis, (_, _, from_modes) in enumerate(own):
                row = along(from_modes, row, axis)
            rows.append(row)
        return jnp.stack(rows)

    return inverse


@lru_cache(maxsize=16)
def _modes(form: Form, nodes: tuple[Nodes, ...]) -> list[list[_Modes]]:
    """By row and axis."""
    return [
        [_modes_along(form, row, axis, line) for axis, line in enumerate(nodes)]
        for row in range(len(form.rows))
    ]


def _modes_along(form: Form, row: int, axis: int, line: Nodes) -> _Modes:
    def highest_in(term: Term) -> Floats:
        return np.linalg.matrix_power(line.derivative, order(term, line.axis.name, row))

    constraints = [each for each in form.constraints if (each.row, each.axis) == (row, axis)]
    fixed = [each.layer for each in constraints]
    keep = np.delete(np.eye(line.count), fixed, axis=0)
    extend = keep.T.copy()
    if constraints:
        conditions = np.stack([highest_in(each.residual)[each.face] for each in constraints])
        extend[fixed] = -np.linalg.solve(conditions[:, fixed], conditions @ keep.T)
    eigenvalues, vectors = np.linalg.eig(keep @ highest_in(form.terms[row]) @ extend)
    # Rounding makes some equal eigenvalues a complex pair. This spans the pair with real vectors.
    vectors = vectors.real + vectors.imag
    to_modes, from_modes = np.linalg.solve(vectors, keep), keep.T @ vectors
    return jnp.asarray(eigenvalues.real), jnp.asarray(to_modes), jnp.asarray(from_modes)
