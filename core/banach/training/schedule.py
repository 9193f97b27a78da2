"""How far a phase has come, by steps or by the clock, and the learning rate that follows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, final

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, PyTree

from banach.geometry.grids import Floats
from banach.spec.training import Training

_WARM_UP = 0.05
_FIRST_RATE = 0.01
_DECAY_AFTER_PLATEAU = 0.3
_EXPONENTIAL_FALL = 20.0

#: The rate, by the share of the run after the warm-up that is still to come.
_DECAYS: dict[str, Callable[[Array], Array]] = {
    "cosine": lambda left: (1 - jnp.cos(jnp.pi * left)) / 2,
    "linear": lambda left: left,
    "exponential": lambda left: left * _EXPONENTIAL_FALL ** (left - 1),
    "plateau": lambda left: jnp.minimum(left * (1 - _WARM_UP) / _DECAY_AFTER_PLATEAU, 1),
    "constant": jnp.ones_like,
}


@final
@dataclass(frozen=True)
class Budget:
    """A phase ends after `steps`, or when the run has trained for `seconds`."""

    steps: float = math.inf
    seconds: float = math.inf

    def ahead(
        self, count: int, *, step: int, progress: float, seconds: float, seconds_per_step: float
    ) -> Floats:
        """The progress now, and after each of the next `count` steps, up to the phase's end.

        Args:
            count: The most steps to plan.
            step: The steps taken so far in the phase.
            progress: The share of the phase that is done.
            seconds: The run's training time so far.
            seconds_per_step: How long a step is expected to take.
        """
        if seconds >= self.seconds:
            return np.array([progress, 1.0])
        later = np.arange(count + 1)
        # What is left of the schedule is spread over what is left of the time.
        by_clock = progress + (1 - progress) * later * seconds_per_step / (self.seconds - seconds)
        planned = np.maximum((step + later) / self.steps, by_clock)
        return np.minimum(planned[: np.searchsorted(planned, 1) + 1], 1)


def scheduled_optimizer(settings: Training) -> optax.GradientTransformation:
    """The spec's optimiser, with its schedule and any averaging over a phase."""
    parts = [settings.optimizer.build(settings.learning_rate), scale_by_progress(settings.schedule)]
    if settings.averaging > 0:
        parts.append(keep_average(settings.averaging))
    return optax.chain(*parts)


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
    """The mean weights that `keep_average` holds in an optimiser's state, if it does."""
    nodes = jax.tree.leaves(optimizer_state, is_leaf=lambda node: isinstance(node, _Averaged))
    return next((node.weights for node in nodes if isinstance(node, _Averaged)), None)
