"""The compiled training step."""

import math
import time
from dataclasses import dataclass
from functools import partial
from typing import Any, final

import equinox as eqx
import jax
import numpy as np
import optax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, PyTree

from banach.model.building import split_weights
from banach.nn.products import in_bfloat16
from banach.nn.rematerialisation import short_of_memory
from banach.operator.operator import Operator
from banach.runtime.batching import (
    calls_lapack,
    map_batch,
    runs_one_by_one,
)
from banach.runtime.devices import cpu_workers, device_memory, find_devices, in_parallel
from banach.runtime.hosts import host_count, rows_per_host, summed_over_hosts
from banach.runtime.refusals import raising_refusals
from banach.training.gradients import loss_and_gradient
from banach.training.phases import Phase
from banach.training.plans import Plan, batch_size, memory_of, too_large


@final
@dataclass(frozen=True)
class Program:
    """The step as planned for batches of one shape."""

    plan: Plan
    gradient: Any
    #: On each device.
    peak_bytes: int


@final
class Step:
    """Updates the weights that a phase trains. The operator's other arrays stay as they are.

    A batch is divided among the processes, then among their devices or, on one CPU, its cores.
    """

    def __init__(self, operator: Operator, phase: Phase) -> None:
        self.weights, rest = split_weights(operator, phase.stages)
        self.compile_seconds = 0.0
        self._fixed, self._static = eqx.partition(rest, eqx.is_array)
        self._loss, self._line_search = phase.loss, phase.line_search
        self._optimizer = optax.with_extra_args_support(phase.optimizer)
        self._hardware = operator.hardware
        self._mesh = Mesh(np.array(find_devices(operator.hardware)), ("batch",))
        self._programs: dict[Any, Program] = {}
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
        program, arrays = self.compiled(batch), self._replicated((weights, self._fixed, batch))
        with raising_refusals():
            found = in_parallel(
                partial(program.gradient, *arrays), self._calls(program.plan), self._hardware
            )
            if self._mesh.size > 1:
                found = jax.tree.map(lambda each: each.addressable_data(0), found)
            if host_count() > 1:
                found = [summed_over_hosts(_total(found))]
            weights, state, loss = self._update(
                weights, state, found, float(progress), self._searched(batch)
            )
            return weights, state, loss.block_until_ready()

    def compiled(self, batch: PyTree) -> Program:
        """The fastest plan that fits in memory. Raises a `BanachError` if there is none."""
        leaves, structure = jax.tree.flatten(batch)
        if (shapes := (structure, *map(np.shape, leaves))) not in self._programs:
            started = time.monotonic()
            self._programs[shapes] = self._compile(batch)
            self.compile_seconds += time.monotonic() - started
        return self._programs[shapes]

    def _compile(self, batch: PyTree) -> Program:
        loss, threads = partial(self._sample_loss, self._fixed, self.weights), self._mesh.size == 1
        one_by_one, parts = runs_one_by_one(loss, batch), self._mesh.size
        if threads and one_by_one and cpu_workers() > 1 and not calls_lapack(jax.vmap(loss), batch):
            parts = min(cpu_workers(), rows_per_host(batch_size(batch)))
        state = jax.eval_shape(self._optimizer.init, self.weights)
        available, least = device_memory(self._hardware), math.inf
        fastest = Plan.fastest(batch_size(batch), parts, one_by_one=one_by_one)
        for plan in fastest.and_thriftier(threads=threads):
            calls, gradient = self._calls(plan), jax.jit(partial(self._part_gradient, plan=plan))
            found = [(jax.ShapeDtypeStruct((), self._hardware.dtype), self.weights)] * (
                len(calls) if host_count() == 1 else 1
            )
            lowered = [
                gradient.lower(*self._replicated((self.weights, self._fixed, batch)), 0),
                self._update.lower(self.weights, state, found, 0.0, self._searched(batch)),
            ]
            programs = in_parallel(lambda each: each.compile(), lowered, self._hardware)
            for_gradient, for_weights = map(memory_of, programs)
            if (needed := len(calls) * for_gradient + for_weights) <= available:
                return Program(plan, gradient, needed)
            least = min(least, needed)
            if for_weights > available:
                break
        raise too_large(least, for_weights, available)

    def _replicated(self, arrays: PyTree) -> PyTree:
        if self._mesh.size == 1:
            return arrays
        return jax.device_put(arrays, NamedSharding(self._mesh, PartitionSpec()))

    def _calls(self, plan: Plan) -> range:
        """Devices share one call, and each thread makes its own."""
        return range(plan.parts // self._mesh.size)

    def _searched(self, batch: PyTree) -> PyTree:
        # Without the batch, the update compiles once for batches of every shape.
        return (self._fixed, batch) if self._line_search else None

    def _part_gradient(
        self, weights: PyTree, fixed: PyTree, batch: PyTree, index: Array, *, plan: Plan
    ) -> tuple[Array, PyTree]:
        def of_part(weights: PyTree, fixed: PyTree, part: Any) -> tuple[Array, PyTree]:
            with short_of_memory(plan.rematerialises):
                loss = partial(self._sample_loss, fixed)
                return loss_and_gradient(loss, weights, part[0], part[1], plan.at_once)

        if self._mesh.size == 1:
            return of_part(weights, fixed, plan.part(batch, index))
        parts = jax.tree.map(
            lambda each: each.reshape(-1, *each.shape[2:]), plan.part(batch, slice(None))
        )
        whole, divided = PartitionSpec(), PartitionSpec("batch")
        result: tuple[Array, PyTree] = jax.shard_map(
            lambda *arguments: jax.lax.psum(of_part(*arguments), "batch"),
            mesh=self._mesh,
            in_specs=(whole, whole, divided),
            out_specs=whole,
            check_vma=False,
        )(weights, fixed, parts)
        return result

    def _updated(
        self, weights: PyTree, state: PyTree, found: Any, progress: Array, searched: PyTree
    ) -> tuple[Any, Any, Array]:
        def mean_loss(trial: PyTree) -> Array:
            fixed, batch = searched
            losses: Array = map_batch(partial(self._sample_loss, fixed, trial), batch)
            return losses.mean()

        loss, gradient = _total(found)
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
        with in_bfloat16(self._hardware.precision == "bfloat16"):
            return self._loss(eqx.combine(weights, fixed, self._static), sample)


@jax.jit
def _total(trees: list[PyTree]) -> PyTree:
    return jax.tree.map(lambda *parts: sum(parts[1:], parts[0]), *trees)
