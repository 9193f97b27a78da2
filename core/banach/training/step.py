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
from banach.models.hardware import cpu_workers, find_devices, in_parallel
from banach.models.operator import Operator
from banach.numerics.batching import calls_lapack, map_batch, mean_and_gradient, runs_one_by_one
from banach.numerics.refusals import raising_refusals
from banach.training.phases import Phase


@final
class Step:
    """Updates the weights that a phase trains. The operator's other arrays stay as they are.

    A batch is divided among the devices or, on one CPU, among its cores.
    """

    def __init__(self, operator: Operator, phase: Phase) -> None:
        self.weights, rest = split_weights(operator, phase.stages)
        self._fixed, self._static = eqx.partition(rest, eqx.is_array)
        self._loss, self._line_search = phase.loss, phase.line_search
        self._optimizer = optax.with_extra_args_support(phase.optimizer)
        self._hardware = operator.hardware
        self._devices = find_devices(operator.hardware)
        self._threads: int | None = None
        self._gradient = jax.jit(self._part_gradient, static_argnames="parts")
        self._update = jax.jit(self._updated)

    def initial_state(self) -> PyTree:
        return jax.jit(self._optimizer.init)(self.weights)

    def operator(self, weights: PyTree) -> Operator:
        operator: Operator = eqx.combine(weights, self._fixed, self._static)
        return operator

    def __call__(
        self, weights: PyTree, state: PyTree, batch: PyTree, progress: float
    ) -> tuple[Any, Any, Array]:
        """The next weights and optimiser state, and the loss before the step."""
        parts = self._parts(batch)
        gradient = partial(self._gradient, weights, self._fixed, batch, parts=parts)
        # Without the batch, the update compiles once for batches of every shape.
        searched = batch if self._line_search else None
        with raising_refusals():
            found = in_parallel(gradient, range(parts), self._hardware)
            weights, state, loss = self._update(
                weights, self._fixed, state, searched, found, progress
            )
            return weights, state, loss.block_until_ready()

    def peak_memory(self, batch: PyTree) -> int:
        """Compile the step, and give the bytes that it needs on a device."""
        parts, arrays = self._parts(batch), (self.weights, self._fixed)
        gradient = self._gradient.lower(*arrays, batch, 0, parts=parts)
        found = [gradient.out_info] * parts
        update = self._update.lower(*arrays, self.initial_state(), batch, found, 0.0)
        return parts * memory_of(gradient.compile()) + memory_of(update.compile())

    def _parts(self, batch: PyTree) -> int:
        if self._threads is None:
            loss = partial(self._sample_loss, self._fixed, self.weights)
            worthwhile = len(self._devices) == 1 and runs_one_by_one(loss, batch)
            safe = worthwhile and not calls_lapack(jax.vmap(loss), batch)
            self._threads = cpu_workers() if safe else 1
        return max(parts for parts in range(1, self._threads + 1) if _size(batch) % parts == 0)

    def _part_gradient(
        self, weights: PyTree, fixed: PyTree, batch: PyTree, part: Array, *, parts: int
    ) -> tuple[Array, PyTree]:
        def local(weights: PyTree, fixed: PyTree, batch: PyTree) -> tuple[Array, PyTree]:
            return mean_and_gradient(partial(self._sample_loss, fixed), weights, batch)

        batch = jax.tree.map(lambda each: each.reshape(parts, -1, *each.shape[1:])[part], batch)
        count = math.gcd(_size(batch), len(self._devices))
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

    def _updated(
        self,
        weights: PyTree,
        fixed: PyTree,
        state: PyTree,
        batch: PyTree,
        found: Any,
        progress: Array,
    ) -> tuple[Any, Any, Array]:
        def mean_loss(trial: PyTree) -> Array:
            losses: Array = map_batch(partial(self._sample_loss, fixed, trial), batch)
            return losses.mean()

        loss, gradient = jax.tree.map(lambda *parts: sum(parts[1:], parts[0]) / len(parts), *found)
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

    def _sample_loss(self, fixed: PyTree, weights: PyTree, sample: PyTree) -> Array:
        return self._loss(eqx.combine(weights, fixed, self._static), sample)


def memory_of(program: Any) -> int:
    usage = program.memory_analysis()
    return int(usage.argument_size_in_bytes + usage.output_size_in_bytes + usage.temp_size_in_bytes)


def _size(batch: PyTree) -> int:
    return len(jax.tree.leaves(batch)[0])
