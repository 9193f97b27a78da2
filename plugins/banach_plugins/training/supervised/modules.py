"""Phases that learn from pairs of functions, on the data's grid and on others."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from banach import Operator, PointSet, Sampled, resample
from banach.components import Draw, Phase, Task
from banach.data import Pairs
from banach.training import RelativeError, augment, random_subset, shuffled_rows
from banach_plugins.training.losses.settings import L2
from banach_plugins.training.supervised.queries import with_few_queries

Pair = tuple[Sampled, Sampled]
Terms = dict[str, Float[Array, ""]]
Subset = int | Literal["all"] | None


def supervised_phase(task: Task, points: Subset = None, queries: Subset = None) -> Phase:
    """Passes over the shuffled and augmented pairs. The loss has a term for each output field.

    Args:
        task: The data and the settings.
        points: The most scattered points of a sample that a step takes. With None, the
            approximator's recipe decides.
        queries: The same for the points at which the output is compared.
    """
    error = RelativeError.of(task.loss, task.problem.output, task.training.outputs)
    # Epochs are compared in L², whatever norm trains them.
    l2_error = replace(error, loss=L2())
    same_points = _share_points(task.training) and _share_points(task.validation)
    if points is None and same_points:
        points = task.approximator.recipe.points
    if queries is None:
        queries = task.approximator.recipe.queries

    def transform(pair: Pair, key: PRNGKeyArray) -> Pair:
        function, target = augment(task.problem, task.symmetries, pair, key)
        if not isinstance(points, int):
            return function, target
        # The symmetries' keys have the first few numbers.
        input_key, output_key = jax.random.split(jax.random.fold_in(key, 2**20))
        if same_points:
            output_key = input_key
        return random_subset(function, points, input_key), random_subset(target, points, output_key)

    def predicted(operator: Operator, pair: Pair) -> Sampled:
        function, target = pair
        query = target.mesh
        if same_points and isinstance(query, PointSet) and not query.is_fixed:
            # Given the very same array, the decoder knows that it need not interpolate.
            query = replace(query, coordinates=function.mesh.coordinates)
        return operator(function, query)

    def loss(operator: Operator, pair: Pair) -> Terms:
        return error(predicted(operator, pair), pair[1])

    def validation_error(operator: Operator, pair: Pair) -> Float[Array, ""]:
        return jnp.asarray(sum(l2_error(predicted(operator, pair), pair[1]).values()))

    phase = Phase(
        name="Training",
        epochs=task.epochs,
        steps_per_epoch=math.ceil(len(task.training) / task.batch_size),
        data=task.training,
        draw=Draw(
            rows=shuffled_rows(len(task.training), task.batch_size, task.seed),
            transforms=(transform,),
            seed=task.seed,
        ),
        loss=loss,
        optimizer=task.optimizer,
        validation=task.validation if len(task.validation) else None,
        validation_error=validation_error,
    )
    # A step in time may hold a total, which takes every point.
    if same_points and isinstance(queries, int) and task.problem.stepping is None:
        return with_few_queries(phase, error, queries)
    return phase


def _share_points(pairs: Pairs) -> bool:
    """Whether each input has the very points and weights of its output."""
    given, wanted = pairs.inputs.mesh, pairs.outputs.mesh
    if not (isinstance(given, PointSet) and given.coincides_with(wanted)):
        return False
    return np.array_equal(given.weights, wanted.weights)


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


def coarse_to_fine_phase(task: Task, scale: float, share: float, *, low_pass: bool) -> Phase:
    """The supervised phase, on a grid of `scale` times the cells for the first `share` of it."""
    plain = supervised_phase(task)
    (fine,) = plain.draw.transforms

    def coarse(pair: Pair, key: PRNGKeyArray) -> Pair:
        function, target = fine(pair, key)
        return _scaled((_low_passed(function, scale) if low_pass else function, target), scale)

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


def _low_passed(function: Sampled, scale: float) -> Sampled:
    """Without the waves along periodic axes that a grid of `scale` times the cells cannot hold."""
    grid, values = function.grid, function.values
    for index, (axis, points) in enumerate(grid.axes):
        if axis.periodic and not grid.is_stretched(index):
            cells, coarse = axis.cells(points), axis.cells(grid.scaled(scale).shape[index])
            lines = jnp.moveaxis(values, index + 1, -1)[..., :cells]
            lines = jnp.fft.irfft(jnp.fft.rfft(lines)[..., : (coarse + 1) // 2], cells)
            values = jnp.moveaxis(lines[..., np.arange(points) % cells], -1, index + 1)
    return function.with_values(values)
