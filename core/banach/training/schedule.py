"""How far a phase has come, by steps or by the clock, and the learning rate that follows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, final

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, PyTree

_WARM_UP = 0.05
_FIRST_RATE = 0.01
_DECAY_AFTER_PLATEAU = 0.3

#: The rate, by the share of the run after the warm-up that is still to come.
_DECAYS: dict[str, Callable[[Array], Array]] = {
    "cosine": lambda left: (1 - jnp.cos(jnp.pi * left)) / 2,
    "linear": lambda left: left,
    "plateau": lambda left: jnp.minimum(left * (1 - _WARM_UP) / _DECAY_AFTER_PLATEAU, 1),
    "constant": jnp.ones_like,
}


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


def scale_by_progress(schedule: str) -> optax.GradientTransformationExtraArgs:
    """A linear warm-up, then the schedule's decay."""

    def update(
        updates: PyTree, state: Any, weights: PyTree = None, *, progress: Array, **_: Any
    ) -> tuple[PyTree, Any]:
        rising = _FIRST_RATE + progress / _WARM_UP
        falling = _DECAYS[schedule](jnp.minimum((1 - progress) / (1 - _WARM_UP), 1))
        return optax.tree.scale(jnp.minimum(rising, falling), updates), state

    return optax.GradientTransformationExtraArgs(optax.init_empty_state, update)


class _Averaged(NamedTuple):
    weights: PyTree
    progress: Array


def keep_average(window: float) -> optax.GradientTransformationExtraArgs:
    """Changes no update, but keeps a mean of the weights that forgets over `window` of the run."""

    def update(
        updates: PyTree, state: _Averaged, weights: PyTree, *, progress: Array, **_: Any
    ) -> tuple[PyTree, _Averaged]:
        # Early on the window is shorter, so that the random first weights are soon forgotten.
        span = jnp.minimum(window, progress / 4)
        share = jnp.where(span > 0, jnp.minimum((progress - state.progress) / span, 1), 1)
        mean = optax.incremental_update(optax.apply_updates(weights, updates), state.weights, share)
        return updates, _Averaged(mean, jnp.asarray(progress, state.progress.dtype))

    return optax.GradientTransformationExtraArgs(lambda w: _Averaged(w, jnp.zeros(())), update)


def kept_average(optimizer_state: PyTree) -> PyTree | None:
    nodes = jax.tree.leaves(optimizer_state, is_leaf=lambda node: isinstance(node, _Averaged))
    return next((node.weights for node in nodes if isinstance(node, _Averaged)), None)
