from __future__ import annotations

from typing import TYPE_CHECKING, final

from banach import BanachError, Loss
from banach.components import Problem
from banach.settings import Positive

if TYPE_CHECKING:
    from jaxtyping import Array, Float

    from banach import Sampled


@final
class L2(Loss):
    """The L² norm, with quadrature weights: ‖u‖² = ∫u²."""

    kind = "l2"

    def squared_norm(self, function: Sampled) -> Float[Array, ""]:
        return (function.values**2 * function.weights).sum()


@final
class H1(Loss):
    """The H¹ norm, which favours fine detail: ‖u‖² = ∫u² + `weight` × ∫|∇u|²."""

    kind = "h1"

    weight: Positive = 1.0
    """The factor on the squared gradient, for which each axis has length one."""

    def check(self, problem: Problem) -> None:
        if problem.output.form != "grid" or problem.output.masked:
            message = f"a gradient needs outputs on a whole grid, found {problem.output}"
            raise BanachError(message, hint="use the loss l2")

    def squared_norm(self, function: Sampled) -> Float[Array, ""]:
        from banach.geometry import squared_gradient_norm

        return L2().squared_norm(function) + self.weight * squared_gradient_norm(function)
