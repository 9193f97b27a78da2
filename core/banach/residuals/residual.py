"""How far an output is from solving the equations, and which way the solution lies."""

from dataclasses import dataclass
from typing import Any, Self, final

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach.components.derivatives import Derivatives
from banach.components.sources import Problem
from banach.geometry.sampled import Mesh, Sampled
from banach.operator.conditions import ExactConditions
from banach.operator.discretisation import Discretisation, Network
from banach.residuals.least_squares import least_squares

#: The most steps of conjugate gradients in a correction. Diffusion takes a few, and transport all.
STEPS = 30
_TOLERANCE = 0.05

Sizes = dict[str, Float[Array, ""]]


@final
@dataclass(frozen=True)
class Residual:
    """The residual of a problem's equations. Each method takes one sample, and JAX can trace it.

    In each method, `own` is the sample's part of `discretisation.arrays(inputs)`.

    Attributes:
        problem: It has equations.
        discretisation: Computes their residuals.
    """

    problem: Problem
    discretisation: Discretisation

    @classmethod
    def of(cls, problem: Problem, derivatives: Derivatives) -> Self:
        return cls(problem, derivatives.build(problem))

    def conditions(self, mesh: Mesh) -> ExactConditions:
        """The conditions that hold by construction, for outputs on `mesh`."""
        assert self.problem.physics is not None
        grid = mesh if self.problem.output.layout == "grid" else None
        return ExactConditions.of(self.problem.physics, self.problem.input, grid)

    def of_values(self, function: Sampled, output: Sampled, own: Any = None) -> Sizes:
        """The squared residual of each equation and condition, relative to the output's variation.

        The root of their sum has no unit. Where diffusion dominates, it is near the relative
        error. For transport and waves, the error may be several times as large.
        """
        return self.discretisation.sizes(function, output, variations(output), own=own)

    def corrected(
        self,
        function: Sampled,
        output: Sampled,
        own: Any = None,
        *,
        scales: Float[Array, " channels"] | None = None,
        network: Network | None = None,
        steps: int = STEPS,
    ) -> Sampled:
        """The output after a Gauss–Newton step towards the solution. It holds no gradient.

        The step δ minimises ‖r(u) + r′(u) δ‖ roughly, and leaves the values that conditions give
        as they are. So −δ estimates the output's error.

        Args:
            function: The input.
            output: The values u.
            own: The sample's further arrays.
            scales: Each channel's typical size, by default its variation. One that is 0 stays.
            network: What the output came from. It must hold no gradient.
            steps: The most steps of conjugate gradients.
        """
        values = jax.lax.stop_gradient(output.values)
        sizes = variations(output) if scales is None else scales
        is_given = self.conditions(output.mesh).is_given(function, output)
        # In these units, a step's plain norm is its relative L² norm.
        is_free = ~is_given & (output.weights > 0)
        units = sizes.reshape(-1, *[1] * (values.ndim - 1))
        units = jnp.where(is_free, units / jnp.sqrt(jnp.where(is_free, output.weights, 1)), 0)

        def residual(step: Array) -> Array:
            moved = output.with_values(values + units * step)
            found = self.discretisation.residuals(function, moved, sizes, own=own, network=network)
            return jnp.concatenate([each.ravel() for each in found.values()])

        now, linear = jax.linearize(residual, jnp.zeros_like(values))
        step = least_squares(linear, -now, values, steps=steps, tolerance=_TOLERANCE)
        step = jnp.where(jnp.isfinite(now).all(), step, jnp.nan)
        return output.with_values(values + units * step)


def variations(output: Sampled) -> Float[Array, " channels"]:
    """Each channel's deviation in space. For a constant it is its size, and for zero it is 1."""
    values = jax.lax.stop_gradient(output.values).reshape(len(output.values), -1)
    weights = jnp.asarray(output.mesh.weights, values.dtype).ravel()
    largest = abs(values).max(axis=1)
    largest = jnp.where(largest > 0, largest, 1)
    values = values / largest[:, None]
    deviations = jnp.sqrt((values - (values @ weights)[:, None]) ** 2 @ weights)
    return largest * jnp.where(deviations > 10 * np.finfo(values.dtype).eps, deviations, 1)
