"""Runs one step at a time from Python: for CPU threads, streamed data and several hosts."""

import math
from functools import lru_cache, partial
from typing import Any, final

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PyTree

from banach.data.streams import prefetched
from banach.runtime.factorisations import without_deadlocks
from banach.runtime.hosts import host_count, summed_over_hosts
from banach.runtime.memory import program_bytes
from banach.runtime.threads import Threads, cpu_workers
from banach.training.executors.base import Dispatch, Executor, Outcome, Weights
from banach.training.executors.feeds import Streamed
from banach.training.executors.gradients import Terms
from banach.training.executors.plans import Plan, Share, own_places
from banach.training.executors.step import Batch, candidate, take
from banach.training.executors.workload import STEP_SHAPE, Workload

#: The batches' rows are computed for this many steps at a time.
_BLOCK = 256


@final
class StepByStep(Executor):
    """Each thread computes the gradient of its share of the batch, and one update sums them.

    These are the cases where one compiled loop cannot do the work. Their steps are long, so the
    time in Python between them counts for little.
    """

    def __init__(self, workload: Workload, plan: Plan) -> None:
        self.plan = plan
        self._workload = workload
        self._step = step = workload.step
        self._batches = _Batches(workload)
        # Devices share one call, and each thread makes its own.
        self._threads = Threads(step.hardware, max(plan.parts // workload.mesh.size, 1))
        share = plan.share(workload.batch_size, step.hardware.dtype)
        pieces = (np.split(array, self._threads.count) for array in share)
        self._shares = [Share(*piece) for piece in zip(*pieces, strict=True)]

        batch = self._batches.at(0, 0.0)
        gradient = partial(step.gradient, plan=plan, mesh=workload.mesh)
        found = [(workload.term_shapes, step.weights)]
        if host_count() == 1:
            found *= self._threads.count
        state = (step.weights, workload.optimizer_shapes, step.fixed)
        update = jax.jit(without_deadlocks(self._summed_update))
        lowered = [
            workload.lowered(gradient, step.weights, step.fixed, batch, self._shares[0]),
            update.lower(*state, self._for_update(batch), found),
        ]
        if workload.validation is not None:
            data, rows = self._held_out(0)
            errors = jax.jit(without_deadlocks(self._errors_at))
            lowered.append(errors.lower(step.weights, step.fixed, data, rows[0]))
        programs = Threads(step.hardware, cpu_workers()).map(lambda each: each.compile(), lowered)
        self.program, self._update = programs[:2]
        self._errors = programs[-1]
        for_gradients = self._threads.count * program_bytes(self.program)
        self.peak_bytes = for_gradients + program_bytes(self._update)

    def run(self, weights: Weights, optimizer: PyTree, dispatch: Dispatch) -> Outcome:
        logged: list[Terms] = []
        errors = np.zeros(len(dispatch))
        best, best_error = weights, dispatch.best_error
        batch = self._batches.at(dispatch.first, dispatch.progress[0])
        for index in range(len(dispatch)):
            found = self._gradients(weights, batch)
            weights, optimizer, terms = self._update(
                weights, optimizer, self._step.fixed, self._for_update(batch), found
            )
            logged.append(terms)
            if index + 1 < len(dispatch):  # sent now, it travels while the device still works
                batch = self._batches.at(dispatch.first + index + 1, dispatch.progress[index + 1])
            if not all(math.isfinite(term) for term in terms.values()):
                break
            if dispatch.ends_epoch[index] and self._workload.validation is not None:
                offered = candidate(weights, optimizer)
                errors[index] = self._validation_error(offered)
                if errors[index] < best_error:
                    best, best_error = offered, errors[index]
        by_name = {
            name: np.array([float(terms[name]) for terms in logged])
            for name in self._workload.term_shapes
        }
        return Outcome(weights, optimizer, by_name, errors[: len(logged)], best)

    def _gradients(self, weights: Weights, batch: Batch) -> list[tuple[Terms, Weights]]:
        """Terms and gradients whose sum is the whole batch's."""
        arguments = self._workload.on_all_devices((weights, self._step.fixed, batch))
        found = self._threads.map(partial(self.program, *arguments), self._shares)
        found = self._workload.on_first_device(found)
        return [summed_over_hosts(_total(found))] if host_count() > 1 else found

    def _for_update(self, batch: Batch) -> Batch:
        """Only a line search needs the samples again."""
        return batch if self._step.phase.line_search else Batch(None, None, None, batch.progress)

    def _summed_update(
        self, weights: Weights, optimizer: PyTree, fixed: Weights, batch: Batch, found: list[Any]
    ) -> tuple[Weights, PyTree, Terms]:
        terms, gradient = _total(found)
        weights, optimizer = self._step.update(weights, optimizer, fixed, batch, (terms, gradient))
        return weights, optimizer, terms

    def _validation_error(self, weights: Weights) -> float:
        assert self._workload.validation is not None
        count = self._workload.validation.count
        errors = []
        for first in range(0, count, math.prod(self._held_out_shape())):
            data, rows = self._held_out(first)
            errors += self._threads.map(
                partial(self._errors, weights, self._step.fixed, data), list(rows)
            )
        return float(np.concatenate(errors)[:count].mean())

    def _held_out_shape(self) -> tuple[int, int]:
        """The threads that validate, and each one's samples in each of equal rounds."""
        assert self._workload.validation is not None
        each = math.ceil(self._workload.validation.count / self._threads.count)
        return self._threads.count, math.ceil(each / math.ceil(each / self.plan.samples))

    def _held_out(self, first: int) -> tuple[PyTree, Any]:
        """One round's held-out samples, and each thread's rows. The last round wraps round."""
        feed, shape = self._workload.validation, self._held_out_shape()
        assert feed is not None
        data, rows = feed.fetch((first + np.arange(math.prod(shape), dtype=np.int32)) % feed.count)
        return data, rows.reshape(shape)

    def _errors_at(self, weights: Weights, fixed: Weights, data: PyTree, rows: Array) -> Array:
        return self._step.errors(weights, fixed, take(data, rows), self.plan.at_once)


@final
class _Batches:
    """Each step's batch. A process reads only the samples that it needs, one step ahead."""

    def __init__(self, workload: Workload) -> None:
        self._feed = workload.training
        self._dtype = np.dtype(workload.step.hardware.dtype)
        places = range(workload.batch_size)
        if not workload.step.phase.line_search:
            places = own_places(workload.batch_size) or range(1)
        self._needed = np.array(places)
        # A place that belongs to another process points at a sample of this one, and is not used.
        self._nearest = np.clip(np.arange(workload.batch_size) - places.start, 0, len(places) - 1)

        def rows_from(first: Array) -> Array:
            return jax.vmap(workload.rows)(first + jnp.arange(_BLOCK, dtype=jnp.int32))

        program = jax.jit(rows_from).lower(STEP_SHAPE).compile()
        self._block = lru_cache(1)(lambda index: np.asarray(program(np.int32(index * _BLOCK))))
        self._read = self._read_now
        if isinstance(self._feed, Streamed):
            self._read = prefetched(self._read_now)

    def at(self, step: int, progress: float) -> Batch:
        data, rows = self._feed.on_device(self._read(step))
        return Batch(data, rows[self._nearest], np.int32(step), self._dtype.type(progress))

    def _read_now(self, step: int, /) -> Any:
        block, within = divmod(step, _BLOCK)
        return self._feed.read(self._block(block)[within, self._needed])


@jax.jit
def _total(trees: list[PyTree]) -> PyTree:
    return jax.tree.map(lambda *parts: sum(parts[1:], parts[0]), *trees)
