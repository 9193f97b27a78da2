"""One step of gradient descent, as pure functions that every executor compiles."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, cast, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Array, PyTree

from banach.components.phases import Phase
from banach.data.window import WindowPool
from banach.model.building import split_weights
from banach.nn.products import mixing_in
from banach.nn.rematerialisation import short_of_memory
from banach.nn.sharding import dividing_among
from banach.operator.operator import Operator
from banach.operator.trees import arrays_by_path
from banach.runtime.batching import map_batch
from banach.training.executors.base import Weights
from banach.training.executors.feeds import count_of
from banach.training.executors.gradients import Terms, terms_and_gradient, total_loss
from banach.training.executors.plans import Plan, Share
from banach.training.schedule import kept_average


class Batch(NamedTuple):
    """Where one step's samples are, before the draw transforms them.

    Attributes:
        data: Arrays whose first axis counts samples.
        rows: For each place in the batch, its row in those arrays, of shape (batch,).
        step: The step's number.
        progress: The share of the phase that is done.
    """

    data: PyTree
    rows: Any
    step: Any
    progress: Any


@final
class Step:
    """The parts of a step: drawing a batch, its gradient, the update, and validation.

    They take the operator's arrays as two flat mappings, which are quick to pass to compiled code.

    Attributes:
        phase: What is trained, and on what.
        hardware: Where, and in what precision.
        weights: The arrays that the phase trains, as they were at its start.
        fixed: All the operator's other arrays.
    """

    def __init__(self, operator: Operator, phase: Phase) -> None:
        self.phase = phase
        self.hardware = operator.hardware
        trained, rest = split_weights(operator, phase.stages)
        self.weights: Weights = arrays_by_path(trained)
        self.fixed: Weights = arrays_by_path(rest)
        self._leaves, self._structure = jax.tree.flatten(operator)
        self._names = list(arrays_by_path(operator))
        self._optimizer = optax.with_extra_args_support(phase.optimizer)

    def operator(self, weights: Weights, fixed: Weights) -> Operator:
        """The operator with these arrays."""
        arrays = weights | fixed
        names = iter(self._names)
        leaves = [arrays[next(names)] if eqx.is_array(leaf) else leaf for leaf in self._leaves]
        operator: Operator = jax.tree.unflatten(self._structure, leaves)
        return operator

    def initial_optimizer(self, weights: Weights) -> PyTree:
        """The optimiser's state before the first step."""
        return jax.jit(self._optimizer.init)(weights)

    def terms(self, fixed: Weights, weights: Weights, sample: PyTree) -> Terms:
        """The terms of one transformed sample's loss."""
        with mixing_in(self.hardware.precision):
            return dict(self.phase.loss(self.operator(weights, fixed), sample))

    def samples(self, batch: Batch, places: Array, transform: int) -> PyTree:
        """The samples at some places of a batch, after one of the draw's transforms."""
        draw = self.phase.draw
        samples = take(batch.data, batch.rows[places])
        if not draw.transforms:
            return samples
        # A sample's key follows from its place, so it is the same however the batch is divided.
        step_key = jax.random.fold_in(jax.random.key(draw.seed), batch.step)
        keys = jax.vmap(jax.random.fold_in, (None, 0))(step_key, places)
        return jax.vmap(draw.transforms[transform])(samples, keys)

    def gradient(
        self, weights: Weights, fixed: Weights, batch: Batch, share: Share, plan: Plan, mesh: Mesh
    ) -> tuple[Terms, Weights]:
        """What a share of the batch adds to the mean loss, and to its gradient.

        The share is divided among the devices of `mesh`, unless the plan divides each field.
        """

        def on_one_device(weights: Weights, fixed: Weights, batch: Batch, share: Share) -> Any:
            def with_transform(index: int) -> tuple[Terms, Weights]:
                samples = self.samples(batch, share.places, index)
                at_once = plan.samples if index in plan.small_transforms else plan.at_once
                loss = partial(self.terms, fixed)
                with short_of_memory(plan.rematerialises):
                    return terms_and_gradient(loss, weights, samples, share.weights, at_once)

            return self._with_chosen_transform(with_transform, batch)

        if plan.divides_fields:
            with dividing_among(mesh):
                return cast("tuple[Terms, Weights]", on_one_device(weights, fixed, batch, share))
        compute = on_one_device
        if mesh.size > 1:
            whole, divided = PartitionSpec(), PartitionSpec(*mesh.axis_names)
            compute = jax.shard_map(
                lambda *arguments: jax.lax.psum(on_one_device(*arguments), mesh.axis_names),
                mesh=mesh,
                in_specs=(whole, whole, whole, divided),
                out_specs=whole,
                check_vma=False,
            )
        found: tuple[Terms, Weights] = compute(weights, fixed, batch, share)
        return found

    def update(
        self,
        weights: Weights,
        optimizer: PyTree,
        fixed: Weights,
        batch: Batch,
        found: tuple[Terms, Weights],
    ) -> tuple[Weights, PyTree]:
        """The next weights and state of the optimiser, from the whole batch's gradient."""
        terms, gradient = found
        extras: dict[str, Any] = {"progress": batch.progress}
        if self.phase.line_search:
            # Optax's line searches hand `value_fn` every argument that they do not know.
            def loss(trial: Weights, progress: Any = None) -> Array:
                return self._mean_loss(fixed, batch, trial)

            extras |= {"value": total_loss(terms), "grad": gradient, "value_fn": loss}
        # Optax mixes step counts with floats, which a user's strict promotion would refuse.
        with jax.numpy_dtype_promotion("standard"):
            updates, optimizer = self._optimizer.update(gradient, optimizer, weights, **extras)
        return optax.apply_updates(weights, updates), optimizer

    def errors(self, weights: Weights, fixed: Weights, samples: PyTree, at_once: int) -> Array:
        """The validation error of each of some held-out samples, of shape (sample,)."""
        assert self.phase.validation_error is not None
        error = partial(self.phase.validation_error, self.operator(weights, fixed))
        if at_once == 1 and not isinstance(samples, WindowPool):
            return jnp.asarray(jax.lax.map(error, samples))
        count = count_of(samples)
        groups = math.ceil(count / at_once)
        # Equal groups compile once. The last wraps round to the first samples.
        rows = np.resize(np.arange(count), (groups, math.ceil(count / groups)))
        errors = jax.lax.map(lambda some: jax.vmap(error)(take(samples, some)), jnp.asarray(rows))
        return jnp.ravel(errors)[:count]

    def _mean_loss(self, fixed: Weights, batch: Batch, weights: Weights) -> Array:
        def with_transform(index: int) -> Array:
            samples = self.samples(batch, jnp.arange(len(batch.rows), dtype=jnp.int32), index)
            terms = map_batch(partial(self.terms, fixed, weights), samples)
            return total_loss(terms).mean()

        return jnp.asarray(self._with_chosen_transform(with_transform, batch))

    def _with_chosen_transform(self, function: Callable[[int], Any], batch: Batch) -> Any:
        draw = self.phase.draw
        if draw.choose is None:
            return function(0)
        branches = [partial(function, index) for index in range(len(draw.transforms))]
        return jax.lax.switch(draw.choose(batch.step, batch.progress), branches)


def candidate(weights: Weights, optimizer: PyTree) -> Weights:
    """The weights that an epoch offers as the model: their running mean, if one is kept."""
    return kept_average(optimizer) or weights


def take(data: PyTree, rows: Array) -> PyTree:
    """Some rows of each array, or some of the windows of a pool."""
    if isinstance(data, WindowPool):
        return data.take(rows)

    def of_array(array: Array) -> Array:
        if len(array) == 1:  # a single sample may be large, and need not be copied
            return jnp.broadcast_to(array, (len(rows), *array.shape[1:]))
        return array.at[rows].get(mode="promise_in_bounds", wrap_negative_indices=False)

    return jax.tree.map(of_array, data)
