"""Phases that learn from pairs of functions, on the data's grid and on others."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import Operator, Sampled, resample
from banach.components import Draw, Phase, Task
from banach.training import RelativeError, augment, shuffled_rows
from banach_plugins.training.losses.settings import L2

Pair = tuple[Sampled, Sampled]
Terms = dict[str, Float[Array, ""]]


def supervised_phase(task: Task) -> Phase:
    """Passes over the shuffled and augmented pairs. The loss has a term for each output field."""
    error = RelativeError.of(task.loss, task.problem.output, task.training.outputs)
    # Epochs are compared in L², whatever norm trains them.
    l2_error = replace(error, loss=L2())

    def loss(operator: Operator, pair: Pair) -> Terms:
        function, target = pair
        return error(operator(function, target.mesh), target)

    def validation_error(operator: Operator, pair: Pair) -> Float[Array, ""]:
        function, target = pair
        return jnp.asarray(sum(l2_error(operator(function, target.mesh), target).values()))

    return Phase(
        name="Training",
        epochs=task.epochs,
        steps_per_epoch=math.ceil(len(task.training) / task.batch_size),
        data=task.training,
        draw=Draw(
            rows=shuffled_rows(len(task.training), task.batch_size, task.seed),
            transforms=(partial(augment, task.problem, task.symmetries),),
            seed=task.seed,
        ),
        loss=loss,
        optimizer=task.optimizer,
        validation=task.validation if len(task.validation) else None,
        validation_error=validation_error,
    )


def multiresolution_phase(task: Task, scales: Sequence[float], weight: float) -> Phase:
    """The supervised phase, plus `weight` times the loss on a grid of one of the `scales`."""
    plain = supervised_phase(task)
    (augmented,) = plain.draw.transforms

    def with_copy(scale: float, pair: Pair, key: PRNGKeyArray) -> tuple[Pair, Pair]:
        pair = augmented(pair, key)
        return pair, _scaled(pair, scale)

    def choose(step: Array, progress: Array) -> Array:
        # The seed's complement keeps this apart from the keys of the samples.
        key = jax.random.fold_in(jax.random.key(~task.seed), step)
        return jax.random.randint(key, (), 0, len(scales))

    def loss(operator: Operator, sample: tuple[Pair, Pair]) -> Terms:
        given, resampled = sample
        terms = dict(plain.loss(operator, given))
        for name, term in plain.loss(operator, resampled).items():
            terms[f"{name} (resampled)"] = weight * term
        return terms

    transforms = tuple(partial(with_copy, scale) for scale in scales)
    return replace(plain, draw=replace(plain.draw, transforms=transforms, choose=choose), loss=loss)


def coarse_to_fine_phase(task: Task, scale: float, share: float) -> Phase:
    """The supervised phase, on a grid of `scale` times the cells for the first `share` of it."""
    plain = supervised_phase(task)
    (fine,) = plain.draw.transforms

    def coarse(pair: Pair, key: PRNGKeyArray) -> Pair:
        return _scaled(fine(pair, key), scale)

    def choose(step: Array, progress: Array) -> Array:
        return jnp.where(progress < share, 0, 1)

    return replace(plain, draw=replace(plain.draw, transforms=(coarse, fine), choose=choose))


def _scaled(pair: Pair, scale: float) -> Pair:
    def moved(function: Sampled) -> Sampled:
        grid = function.grid.scaled(scale)
        values = resample(function, grid).values
        if function.mask is None:
            return Sampled(values, grid)
        present = function.with_values(function.mask.astype(values.dtype))
        return Sampled(values, grid, resample(present, grid).values >= 0.5)

    return moved(pair[0]), moved(pair[1])
