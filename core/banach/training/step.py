"""The compiled training step."""

import math
from functools import partial
from typing import Any, final

import equinox as eqx
import jax
import numpy as np
import optax
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Array, PyTree

from banach.models.building import split_weights
from banach.models.hardware import find_devices
from banach.models.operator import Operator
from banach.numerics.batching import map_batch, mean_and_gradient
from banach.training.phases import Phase


@final
class Step:
    """Updates the weights that a phase trains. The operator's other arrays stay as they are."""

    def __init__(self, operator: Operator, phase: Phase) -> None:
        self.weights, rest = split_weights(operator, phase.stages)
        self._fixed, self._static = eqx.partition(rest, eqx.is_array)
        self._loss = phase.loss
        self._optimizer = optax.with_extra_args_support(phase.optimizer)
        self._devices = find_devices(operator.hardware)
        self._one_by_one = operator.runs_one_by_one(operator.sampling.input)
        self._compiled = jax.jit(self._step)

    def initial_state(self) -> PyTree:
        return jax.jit(self._optimizer.init)(self.weights)

    def operator(self, weights: PyTree) -> Operator:
        operator: Operator = eqx.combine(weights, self._fixed, self._static)
        return operator

    def __call__(
        self, weights: PyTree, state: PyTree, batch: PyTree, progress: float
    ) -> tuple[Any, Any, Array]:
        """The next weights and optimiser state, and the loss before the step."""
        result: tuple[Any, Any, Array] = self._compiled(
            weights, self._fixed, state, batch, progress
        )
        return result

    def lower(self, batch: PyTree) -> Any:
        return self._compiled.lower(self.weights, self._fixed, self.initial_state(), batch, 0.0)

    def _step(
        self, weights: PyTree, fixed: PyTree, state: PyTree, batch: PyTree, progress: Array
    ) -> tuple[Any, Any, Array]:
        def mean_loss(trial: PyTree) -> Array:
            loss = partial(self._sample_loss, fixed, trial)
            losses: Array = map_batch(loss, batch, one_by_one=self._one_by_one)
            return losses.mean()

        loss, gradient = self._shared(weights, fixed, batch)
        updates, state = self._optimizer.update(
            gradient,
            state,
            weights,
            progress=progress,
            value=loss,
            grad=gradient,
            value_fn=mean_loss,
        )
        return optax.apply_updates(weights, updates), state, loss

    def _shared(self, weights: PyTree, fixed: PyTree, batch: PyTree) -> tuple[Array, PyTree]:
        """The loss and gradient, with the batch divided evenly among the devices."""

        def local(weights: PyTree, fixed: PyTree, batch: PyTree) -> tuple[Array, PyTree]:
            loss = partial(self._sample_loss, fixed)
            return mean_and_gradient(loss, weights, batch, one_by_one=self._one_by_one)

        count = math.gcd(len(jax.tree.leaves(batch)[0]), len(self._devices))
        if count == 1:
            return local(weights, fixed, batch)
        whole, divided = PartitionSpec(), PartitionSpec("batch")
        result: tuple[Array, PyTree] = jax.shard_map(
            lambda *arguments: jax.lax.pmean(local(*arguments), "batch"),
            mesh=Mesh(np.array(self._devices[:count]), ("batch",)),
            in_specs=(whole, whole, divided),
            out_specs=whole,
            check_vma=False,
        )(weights, fixed, batch)
        return result

    def _sample_loss(self, fixed: PyTree, weights: PyTree, sample: PyTree) -> Array:
        return self._loss(eqx.combine(weights, fixed, self._static), sample)
