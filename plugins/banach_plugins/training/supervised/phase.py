import math
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach import Loss, Operator, Sampled, own_rows
from banach.data import NEGLIGIBLE, Pairs, prefetched, typical_norm
from banach.training import Lesson, Phase


def supervised_phase(lesson: Lesson) -> Phase:
    steps_per_epoch, pairs_at = _steps_per_epoch(lesson), pairs_by_step(lesson)
    unit = typical_norm(lesson.training.outputs)

    def loss(operator: Operator, sample: tuple[Sampled, Sampled]) -> Float[Array, ""]:
        function, target = sample
        prediction = operator(function, target.mesh)
        return relative_error(prediction, target, lesson.spec.training.loss, unit)

    return Phase(
        name="Training",
        epochs=lesson.epochs(steps_per_epoch),
        steps_per_epoch=steps_per_epoch,
        batch=lambda step: as_batch(pairs_at(step)),
        loss=loss,
        optimizer=lesson.optimizer(),
        validate=lesson.validation_error if len(lesson.validation) else None,
    )


def pairs_by_step(lesson: Lesson) -> Callable[[int], Pairs]:
    def draw(step: int) -> Pairs:
        return _draw_pairs(lesson, *divmod(step, _steps_per_epoch(lesson)))

    streams = lesson.training.inputs.is_streamed or lesson.training.outputs.is_streamed
    return prefetched(draw) if streams else draw


def as_batch(pairs: Pairs) -> tuple[Sampled, Sampled]:
    return pairs.inputs.batch(), pairs.outputs.batch(with_mask=True)


def _steps_per_epoch(lesson: Lesson) -> int:
    return math.ceil(len(lesson.training) / lesson.spec.training.batch_size)


def _draw_pairs(lesson: Lesson, epoch: int, step: int) -> Pairs:
    """One step's augmented pairs. An epoch's last batch is filled up from its first."""
    training, count = lesson.spec.training, len(lesson.training)
    size = min(training.batch_size, count)
    order = np.random.default_rng([training.seed, 1, epoch]).permutation(count)
    chosen, own = order.take(np.arange(step * size, (step + 1) * size), mode="wrap"), own_rows(size)
    pairs = lesson.training[chosen[own] if own.start < size else chosen[:1]].loaded()
    if len(pairs) < size:  # copies stand in for other processes' samples, which are never read
        pairs = pairs[np.clip(np.arange(size) - own.start, 0, len(pairs) - 1)]
    rng = np.random.default_rng([training.seed, 2, epoch, step])
    for symmetry in lesson.spec.problem.symmetries if training.augment else ():
        pairs = symmetry.transform(pairs, rng)
    return pairs


def relative_error(
    prediction: Sampled, target: Sampled, loss: Loss, unit: float
) -> Float[Array, ""]:
    """‖prediction − target‖ / ‖target‖, where a zero target has the norm `unit`."""
    # Squaring in units of the typical norm neither overflows nor underflows.
    error = loss.squared_norm(target.with_values((prediction.values - target.values) / unit))
    size = loss.squared_norm(target.with_values(target.values / unit))
    ratio = error / jnp.where(size > NEGLIGIBLE**2, size, 1)
    # The square root's slope is infinite at an exact fit.
    return jnp.where(ratio == 0, 0, jnp.sqrt(jnp.where(ratio == 0, 1, ratio)))
