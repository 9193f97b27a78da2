"""Rough solutions of the equations, which stand in for outputs where none is solved.

A decoder needs outputs to learn their offset and size from, or a basis. These are never targets.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from banach.data.functions import Functions
from banach.errors import BanachError
from banach.geometry.sampled import Mesh, Sampled
from banach.residuals.residual import Residual, variations

_NEWTON_STEPS = 4
#: Each step takes the share of the correction that leaves the least residual.
_SHARES = (1.0, 0.5, 0.1, 0.0)


def rough_solutions(residual: Residual, inputs: Functions, grid: Mesh) -> Functions:
    """Outputs for `inputs`, from a few damped Gauss–Newton steps.

    Args:
        residual: Of the problem's equations.
        inputs: Some unsolved inputs.
        grid: The outputs' mesh. Outputs that are on meshes take their inputs' instead.

    Raises:
        BanachError: If the equations are not finite, or no step leads away from the first guess.
    """
    on_meshes = residual.problem.output.layout == "points"
    count = residual.problem.output.channels
    # The channels of a system may differ in size by any factor. So each is first solved alone.
    alone = [*np.eye(count)] * 2 if count > 1 else []
    rounds = [*alone, *[np.ones(count)] * _NEWTON_STEPS]

    def solve(sample: tuple[Sampled, Any]) -> Array:
        function, own = sample
        return _solved(residual, function, function.mesh if on_meshes else grid, own, rounds)

    inputs = inputs.loaded()
    samples = (inputs.batch(), residual.discretisation.arrays(inputs))
    values = np.asarray(jax.jit(lambda samples: jax.lax.map(solve, samples))(samples))
    if not np.isfinite(values).all():
        raise BanachError(
            "the equations are not finite at a first guess, which is constant inside the domain",
            hint="look for a division by zero, or a root or logarithm of a negative number; "
            "with `grid: cells`, no point is on a face such as r = 0",
            key=("physics", "equations"),
        )
    if np.ptp(inputs.values, axis=0).any() and not np.ptp(values, axis=0).any():
        raise BanachError(
            "every input has the same first estimate of its output, so training cannot start",
            hint="the equations may not change with the output where it is constant, as "
            "u*u_x does at u = 0; give the data a few solved pairs",
            key=("physics", "equations"),
        )
    if not on_meshes:
        return Functions(values, grid)
    return replace(inputs, values=values, masked=False, labels=None)


def _solved(
    residual: Residual, function: Sampled, mesh: Mesh, own: Any, rounds: Sequence[Any]
) -> Array:
    """One output. Each of the `rounds` is 1 for the channels that it moves, and 0 for others."""

    def advance(values: Array, moves: Array) -> tuple[Array, None]:
        output = Sampled(values, mesh)
        scales = variations(output) * moves
        step = residual.corrected(function, output, own, scales=scales).values - values

        def size(share: Array) -> Array:
            moved = output.with_values(values + share * step)
            found = residual.discretisation.residuals(function, moved, scales, own=own)
            total = jnp.asarray(sum(jnp.sum(each**2) for each in found.values()))
            return jnp.where(jnp.isfinite(total), total, jnp.inf)

        shares = jnp.asarray(_SHARES, values.dtype)
        return values + shares[jax.lax.map(size, shares).argmin()] * step, None

    first = _first_guess(residual, function, mesh)
    return jax.lax.scan(advance, first, jnp.asarray(np.array(rounds), first.dtype))[0]


def _first_guess(residual: Residual, function: Sampled, mesh: Mesh) -> Array:
    """The mean of each channel's given values, with those values blended in."""
    conditions = residual.conditions(mesh)

    def around(levels: Array) -> Sampled:
        def constant(query: Mesh) -> Sampled:
            return Sampled(jnp.multiply.outer(levels, jnp.ones(query.shape, levels.dtype)), query)

        return conditions.imposed(constant, function, mesh)

    blended = around(jnp.zeros(residual.problem.output.channels, function.values.dtype))
    is_given = conditions.is_given(function, blended).reshape(len(blended.values), -1)
    given = jnp.where(is_given, blended.values.reshape(is_given.shape), 0)
    return around(
        given.sum(axis=1) / jnp.maximum(is_given.sum(axis=1), 1).astype(given.dtype)
    ).values
