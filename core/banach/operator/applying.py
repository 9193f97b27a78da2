"""Applies an operator to a set of functions, in chunks that bound the memory."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import equinox as eqx
import numpy as np
from jaxtyping import Array
from numpy.typing import NDArray

from banach.data.functions import Functions
from banach.data.streams import spans
from banach.errors import RefusalError
from banach.geometry.grids import Floats
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh, Sampled
from banach.operator.memory import check_memory
from banach.operator.operator import Operator
from banach.runtime.batching import map_batch
from banach.runtime.devices import running_on
from banach.runtime.refusals import raising_refusals
from banach.runtime.threads import cpu_workers, in_parallel

_POINTS_PER_CALL = 2**18


def apply_to_all(operator: Operator, inputs: Functions, query: Mesh) -> Floats:
    """The outputs on `query`, of shape (sample, channel, *query.shape), with no checks."""
    return np.concatenate([outputs for _, outputs in in_chunks(operator, inputs, query)])


def in_chunks(operator: Operator, inputs: Functions, query: Mesh) -> Iterator[tuple[slice, Floats]]:
    """Runs of samples, each with its outputs of shape (sample, channel, *query.shape)."""
    channels = max(operator.input.channels, operator.output.channels)
    with running_on(operator.hardware):
        check_memory(operator, inputs.mesh, query)
    for span in spans(len(inputs), (channels, max(inputs.mesh.size, query.size))):
        with running_on(operator.hardware):
            outputs = _apply_to_chunk(
                operator, inputs[span].loaded(), query.select(span), span.start
            )
        yield span, outputs


def _apply_to_chunk(operator: Operator, inputs: Functions, query: Mesh, first: int) -> Floats:
    """Errors count the samples from `first`."""
    points = len(inputs) * max(inputs.mesh.size, query.size)
    workers = cpu_workers()
    calls = min(len(inputs), workers * math.ceil(points / (workers * _POINTS_PER_CALL)))
    # Equal calls compile once. The last wraps round to the first samples.
    groups = np.resize(np.arange(len(inputs)), (calls, math.ceil(len(inputs) / calls)))
    apply = partial(_apply_to_group, operator, inputs, query=query, first=first)
    example = _batch(inputs, query, groups[0])
    threads = in_parallel(operator.hardware, _apply_batch, operator, *example)
    return np.concatenate(threads.map(apply, list(groups)))[: len(inputs)]


def _batch(inputs: Functions, query: Mesh, samples: NDArray[Any]) -> tuple[Sampled, Mesh]:
    if isinstance(query, PointSet):
        query = query.select(samples).on_device()
    return inputs[samples].batch(), query


def _apply_to_group(
    operator: Operator, inputs: Functions, group: NDArray[Any], query: Mesh, first: int
) -> Floats:
    """The outputs for the samples numbered in `group`. A refusal names the first at fault."""

    def attempt(samples: NDArray[Any]) -> Floats | RefusalError:
        # Repeated up to the group's size, fewer samples need no new compilation.
        batch = _batch(inputs, query, np.resize(samples, len(group)))
        try:
            with raising_refusals():
                return np.asarray(_apply_batch(operator, *batch))
        except RefusalError as refusal:
            return refusal

    outcome = attempt(group)
    if not isinstance(outcome, RefusalError):
        return outcome
    suspects = group
    while len(suspects) > 1:
        earlier, later = np.array_split(suspects, 2)
        suspects = earlier if isinstance(attempt(earlier), RefusalError) else later
    if len(group) > 1 and isinstance(alone := attempt(suspects), RefusalError):
        outcome = alone
    raise RefusalError(f"sample {first + suspects[0]}: {outcome.message}", hint=outcome.hint)


@eqx.filter_jit
def _apply_batch(operator: Operator, batch: Sampled, query: Mesh) -> Array:
    outputs: Array = map_batch(lambda each: operator(*each).values, (batch, query))
    return outputs
