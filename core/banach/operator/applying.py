"""Applies an operator to a set of functions, in chunks that bound the memory."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpy.typing import NDArray

from banach.data.functions import Functions
from banach.data.streams import spans
from banach.errors import RefusalError
from banach.geometry.grids import Floats
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh, Sampled
from banach.operator.answers import Question
from banach.operator.asking import ask_each
from banach.operator.memory import check_memory
from banach.operator.operator import Operator
from banach.operator.padding import padded_points, padded_values
from banach.runtime.batching import map_batch
from banach.runtime.devices import running_on
from banach.runtime.factorisations import without_deadlocks
from banach.runtime.refusals import raising_refusals
from banach.runtime.threads import Threads, cpu_workers

_Mesh = TypeVar("_Mesh", bound=Mesh)

_POINTS_PER_CALL = 2**18
#: Padded samples go in groups of a fixed size, so a call must be small enough to waste.
_PADDED_POINTS_PER_CALL = 2**12


def apply_to_all(operator: Operator, inputs: Functions, query: Mesh) -> Floats:
    """The outputs on `query`, of shape (sample, channel, *query.shape), with no checks."""
    return np.concatenate([outputs for _, outputs in in_chunks(operator, inputs, query)])


def in_chunks(operator: Operator, inputs: Functions, query: Mesh) -> Iterator[tuple[slice, Floats]]:
    """Runs of samples, each with its outputs of shape (sample, channel, *query.shape)."""
    channels = max(operator.input.channels, operator.output.channels)
    with running_on(operator.hardware):
        check_memory(operator, inputs.mesh, query)
    for span in spans(len(inputs), (channels, max(inputs.mesh.size, query.size))):
        apply = _apply_to_chunk if operator.predictor is None else _answer_chunk
        with running_on(operator.hardware):
            outputs = apply(operator, inputs[span].loaded(), query.select(span), span.start)
        yield span, outputs


def _answer_chunk(operator: Operator, inputs: Functions, query: Mesh, first: int) -> Floats:
    def values(function: Sampled | None, asked: Mesh) -> Floats:
        assert operator.predictor is not None
        (answer,) = operator.predictor.answer(operator, function, asked, Question())
        return answer.values

    return np.stack(ask_each(operator, inputs, query, values, first), dtype=operator.hardware.dtype)


def _apply_to_chunk(operator: Operator, inputs: Functions, query: Mesh, first: int) -> Floats:
    """Errors count the samples from `first`."""
    asked = _to_compile_for(operator, inputs, query)
    inputs = _padded(inputs, is_query=asked is None)
    groups = _groups(len(inputs), inputs.mesh, asked or inputs.mesh)
    apply = partial(_apply_to_group, operator, inputs, query=asked, first=first)
    workers = Threads(operator.hardware, cpu_workers())
    outputs = np.concatenate(workers.map(apply, list(groups)))[: len(inputs)]
    return outputs[..., : query.size] if isinstance(query, PointSet) else outputs


def _to_compile_for(operator: Operator, inputs: Functions, query: Mesh) -> Mesh | None:
    """The query as the compiled program takes it. None stands for the inputs' own traced points."""
    if not isinstance(query, PointSet):
        return query
    if query.coincides_with(inputs.mesh):
        if not inputs.mesh.is_fixed:
            return None
        # Fixed points are part of the program, which pays only if they must be searched.
        if not query.has_points_of(operator.sampling.input) and _keeps_points(operator):
            return None
    return query if query.is_fixed else padded_points(query)


def _keeps_points(operator: Operator) -> bool:
    """Whether the encoder gives a function at the input's own points."""
    domain, count = operator.input.domain, 64

    def keeps_points() -> bool:
        mesh = PointSet(domain, jnp.zeros((domain.dimension, count)), jnp.ones(count) / count)
        encoded = operator.encoder(Sampled(jnp.zeros((operator.input.channels, count)), mesh))
        return isinstance(encoded, Sampled) and mesh.has_points_of(encoded.mesh)

    return bool(eqx.filter_eval_shape(keeps_points))


def _padded(inputs: Functions, *, is_query: bool) -> Functions:
    """The inputs, padded to a standard size if their points will be traced."""
    mesh = inputs.mesh
    if not isinstance(mesh, PointSet) or (mesh.is_fixed and not is_query):
        return inputs
    return replace(inputs, values=padded_values(inputs.values), mesh=padded_points(mesh))


def _groups(count: int, given: Mesh, query: Mesh) -> NDArray[Any]:
    """The samples of each call. Equal calls compile once, so the last wraps round to the first."""
    points = max(given.size, query.size)
    if given.is_fixed and query.is_fixed:
        workers = cpu_workers()
        calls = min(count, workers * math.ceil(count * points / (workers * _POINTS_PER_CALL)))
        size = math.ceil(count / calls)
    else:
        size = max(1, _PADDED_POINTS_PER_CALL // points)
        calls = math.ceil(count / size)
    return np.resize(np.arange(count), (calls, size))


def _batch(
    inputs: Functions, query: Mesh | None, samples: NDArray[Any]
) -> tuple[Sampled, Mesh | None]:
    chosen = inputs[samples]
    chosen = replace(chosen, mesh=_for_each_sample(chosen.mesh, len(samples)))
    if isinstance(query, PointSet):
        query = _for_each_sample(query.select(samples), len(samples)).on_device()
    return chosen.batch(), query


def _for_each_sample(mesh: _Mesh, count: int) -> _Mesh:
    """Traced points that all samples share, repeated for each so that they can be mapped over."""
    if mesh.is_fixed or mesh.per_sample:
        return mesh
    repeated: _Mesh = jax.tree.map(lambda each: np.broadcast_to(each, (count, *each.shape)), mesh)
    return repeated


def _apply_to_group(
    operator: Operator, inputs: Functions, group: NDArray[Any], query: Mesh | None, first: int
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
def _apply_batch(operator: Operator, batch: Sampled, query: Mesh | None) -> Array:
    """With no query, each sample is answered at its own points, which then need no search."""

    def apply(sample: tuple[Sampled, Mesh | None]) -> Array:
        function, asked = sample
        own = replace(function.mesh, domain=operator.output.domain) if asked is None else asked
        return operator(function, own).values

    outputs: Array = without_deadlocks(map_batch)(apply, (batch, query))
    return outputs
