"""How far a phase has come, by steps or by the clock, and the learning rate that follows."""

import math
from dataclasses import dataclass
from typing import Any, final

import jax.numpy as jnp
import optax
from jaxtyping import Array, PyTree

_WARM_UP = 0.05
_FIRST_RATE = 0.01


@final
@dataclass(frozen=True)
class Budget:
    """A phase ends after `steps`, or when the run has trained for `seconds`."""

    steps: float = math.inf
    seconds: float = math.inf

    def advanced(self, progress: float, step: int, began: float, ended: float) -> float:
        """The progress after the `step`-th step, which ran from `began` to `ended`."""
        if ended >= self.seconds:
            return 1.0
        # What is left of the schedule is spread over what is left of the time.
        by_clock = progress + (1 - progress) * (ended - began) / (self.seconds - began)
        return max(step / self.steps, by_clock)


def scale_by_progress() -> optax.GradientTransformationExtraArgs:
    """A linear warm-up, then a cosine decay to zero."""

    def update(
        updates: PyTree, state: Any, weights: PyTree = None, *, progress: Array, **_: Any
    ) -> tuple[PyTree, Any]:
        rising = _FIRST_RATE + progress / _WARM_UP
        falling = (1 + jnp.cos(jnp.pi * jnp.maximum(progress - _WARM_UP, 0) / (1 - _WARM_UP))) / 2
        return optax.tree.scale(jnp.minimum(rising, falling), updates), state

    return optax.GradientTransformationExtraArgs(optax.init_empty_state, update)
