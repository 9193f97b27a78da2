"""Chooses how a phase runs, from its shapes, its data and the memory."""

import math
from functools import partial

from banach.errors import BanachError
from banach.runtime.batching import runs_one_by_one
from banach.runtime.hosts import host_count
from banach.runtime.memory import device_memory, tree_bytes
from banach.runtime.threads import cpu_workers
from banach.training.executors.base import Executor
from banach.training.executors.feeds import Streamed
from banach.training.executors.on_device import OnDevice
from banach.training.executors.plans import Plan, samples_per_host
from banach.training.executors.step import Step
from banach.training.executors.step_by_step import StepByStep
from banach.training.executors.workload import Workload


def executor_for(step: Step) -> Executor:
    """The fastest executor that fits in memory. Raises a `BanachError` if there is none."""
    workload = Workload(step)
    available = device_memory(step.hardware)
    # An update holds the old and the new weights and optimiser, and the gradient.
    for_weights = 3 * tree_bytes(step.weights) + 2 * tree_bytes(workload.optimizer_shapes)
    fastest = _fastest_plan(workload)
    least = math.inf
    own = samples_per_host(workload.batch_size)
    for plan in (fastest, *fastest.fallbacks(own, threads=workload.mesh.size == 1)):
        executor = _executor(workload, plan)
        if executor.peak_bytes <= available:
            return executor
        least = min(least, executor.peak_bytes)
        if for_weights > available:  # no plan can mend that
            break
    raise _too_large(least, for_weights, available)


def _fastest_plan(workload: Workload) -> Plan:
    """Small samples run all at once. On a CPU, large ones run one at a time on each core."""
    step = workload.step
    loss = partial(step.terms, step.fixed, step.weights)
    examples = workload.examples
    small = [index for index, each in enumerate(examples) if not runs_one_by_one(loss, each)]
    own = samples_per_host(workload.batch_size)
    parts = workload.mesh.size
    if len(small) == len(examples):
        samples = math.ceil(own / parts)
        return Plan(parts, samples, samples)
    if parts == 1:
        parts = min(cpu_workers(), own)
    return Plan(parts, math.ceil(own / parts), 1, small_transforms=tuple(small))


def _executor(workload: Workload, plan: Plan) -> Executor:
    uses_threads = plan.parts > workload.mesh.size
    streams = any(isinstance(feed, Streamed) for feed in (workload.training, workload.validation))
    if uses_threads or streams or host_count() > 1:
        return StepByStep(workload, plan)
    return OnDevice(workload, plan)


def _too_large(needed: float, for_weights: int, available: int) -> BanachError:
    if 2 * for_weights > needed:
        hint = "make the stages narrower, keep fewer modes, or use --set training.optimizer=adamw"
    else:
        hint = "train at a lower resolution or batch size, or make the stages narrower or shallower"
        hint += "; with several `hardware.devices`, each sample is divided among them"
    return BanachError(
        f"a training step needs {needed / 2**30:.3g} GiB, of which "
        f"{for_weights / 2**30:.3g} GiB is for the weights and the optimiser, and a device has "
        f"{available / 2**30:.3g} GiB",
        hint=hint,
        key=("hardware",),
    )
