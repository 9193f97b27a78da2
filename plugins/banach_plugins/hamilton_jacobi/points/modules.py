"""The modules of the stages `hj-state`, `least-action` and `hj-value`."""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from banach import ApproximatorModule, DecoderModule, EncoderModule, Sampled, refuse_if
from banach.geometry import Mesh
from banach.spaces import Domain
from banach_plugins.hamilton_jacobi.points.action import action_of
from banach_plugins.hamilton_jacobi.points.optimum import ACCEPTED, optimum
from banach_plugins.hamilton_jacobi.points.source import HamiltonJacobiPoints

TOO_MANY_MINIMA = "separate searches found different lowest paths, so a lower one may exist"
FEWER_MINIMA = "take a shorter time, or a smaller data.box if the optimal paths stay within one"


@final
class AsVector(EncoderModule):
    """The input's scalars as a vector."""

    def __call__(self, function: Sampled) -> Float[Array, " dim"]:
        return function.values


@final
class AsScalar(DecoderModule):
    """A vector of one number as the output."""

    def __call__(self, latent: Float[Array, " 1"], query: Mesh) -> Sampled:
        return Sampled(latent, query)


@final
class LeastCost(ApproximatorModule):
    """Maps a point x to u(x), as the cost of its optimal path. Its derivative is ∇u.

    Attributes:
        source: The problem.
        domain: Its box.
        steps: The straight pieces of a path's control.
    """

    source: HamiltonJacobiPoints = eqx.field(static=True)
    domain: Domain = eqx.field(static=True)
    steps: int = eqx.field(static=True)

    def __check_init__(self) -> None:
        action_of(self.source, self.domain)  # it refuses an H that is not convex

    def __call__(self, encoded: Float[Array, " dim"]) -> Float[Array, " 1"]:
        action, point = action_of(self.source, self.domain), jax.lax.stop_gradient(encoded)
        duration = jnp.full((), action.equation.time, point.dtype)
        best, is_confirmed = optimum(action, point, duration, self.steps)
        value = best.cost + best.gradient @ (encoded - point)
        value = refuse_if(value, ~is_confirmed, TOO_MANY_MINIMA, hint=FEWER_MINIMA)
        checked: Array = refuse_if(
            value[None],
            ~(best.error <= (self.source.tolerance or ACCEPTED * action.scale)),
            "the best path's estimated error is too large",
            hint="raise approximator.steps, or use `predict`, which does so by itself",
        )
        return checked
