"""Applies an operator to a set of functions, in chunks that bound the memory."""

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import equinox as eqx
import numpy as np
from jaxtyping import Array
from numpy.typing import NDArray

from banach.data.functions import Clouds, Functions
from banach.data.streams import spans
from banach.errors import BanachError, RefusalError
from banach.geometry.meshes import Floats, Grid, Mesh, Points, Sampled
from banach.runtime.batching import calls_lapack, map_batch
from banach.runtime.devices import cpu_workers, in_parallel, running_on
from banach.runtime.refusals import raising_refusals

if TYPE_CHECKING:
    from banach.operator.operator import Operator

#: Where to answer: on one mesh, or at each sample's own points.
Where: TypeAlias = Mesh | Clouds

_POINTS_PER_CALL = 2**18


def apply_to_all(operator: "Operator", inputs: Functions, where: Where, first: int = 0) -> Floats:
    """Outputs of shape (sample, channel, *where.shape). Errors count the samples from `first`."""
    points, workers = len(inputs) * max(inputs.where.size, where.size), cpu_workers()
    calls = min(len(inputs), workers * math.ceil(points / (workers * _POINTS_PER_CALL)))
    # Equal calls compile once. The last wraps round to the first samples.
    groups = np.resize(np.arange(len(inputs)), (calls, math.ceil(len(inputs) / calls)))
    apply = partial(_apply_to_group, operator, inputs, where=where, first=first)
    alone = workers == 1 or calls_lapack(_apply_batch, operator, *_batch(inputs, where, groups[0]))
    outputs = (
        list(map(apply, groups)) if alone else in_parallel(apply, list(groups), operator.hardware)
    )
    return np.concatenate(outputs)[: len(inputs)]


def _batch(inputs: Functions, where: Where, samples: NDArray[Any]) -> tuple[Any, ...]:
    queries = (None, where[samples].batch()) if isinstance(where, Clouds) else (where, None)
    return inputs[samples].batch(), *queries


def in_chunks(
    operator: "Operator", inputs: Functions, where: Where
) -> Iterator[tuple[slice, Floats]]:
    """Runs of samples, each with its outputs."""
    channels = max(operator.problem.input.channels, operator.problem.output.channels)
    for span in spans(len(inputs), (channels, max(inputs.where.size, where.size))):
        with running_on(operator.hardware):
            here = where[span] if isinstance(where, Clouds) else where
            outputs = apply_to_all(operator, inputs[span].loaded(), here, span.start)
        yield span, outputs


def predictions(
    operator: "Operator", inputs: Functions, where: Where, steps: int | None = None
) -> Iterator[Floats]:
    """Checked outputs, chunk by chunk, with NaN where there is no value to give.

    With `steps`, each output is the next input, and a step axis follows the sample axis.
    """
    if steps is None:
        for span, outputs in in_chunks(operator, inputs, where):
            _check_finite(outputs, span.start)
            here = where[span] if isinstance(where, Clouds) else where
            yield _with_gaps(operator, outputs, inputs[span], here)
        return
    if operator.problem.input != operator.problem.output or not _same(where, inputs.where):
        raise BanachError(
            "a rollout needs an operator from a space to itself, answering on its input's mesh",
            hint="leave out the steps, or the resolution and points",
        )
    for span in spans(len(inputs), (steps, *inputs.values.shape[1:])):
        states = [inputs[span].loaded()]
        for _ in range(steps):
            chunks = list(predictions(operator, states[-1], states[-1].where))
            states.append(states[-1].with_values(np.concatenate(chunks)))
        yield np.stack([state.values for state in states[1:]], axis=1)


def _same(first: Where, second: Where) -> bool:
    return first is second or (not isinstance(first, Clouds | Points) and first == second)


def _check_finite(outputs: Floats, first: int) -> None:
    (broken,) = np.nonzero(~np.isfinite(outputs).reshape(len(outputs), -1).all(axis=1))
    if len(broken):
        raise BanachError(
            f"the prediction for sample {first + broken[0]} is not finite",
            hint="check that the input has the units of the training data",
        )


def _with_gaps(operator: "Operator", outputs: Floats, inputs: Functions, where: Where) -> Floats:
    if isinstance(where, Clouds):
        return np.where(where.present[:, None], outputs, np.nan)
    space, domain = operator.problem.output, inputs.mesh.domain
    if not (space.masked and inputs.masked and space.domain.same_box(domain)) or isinstance(
        where, Points
    ):
        return outputs
    there = inputs.loaded().on(Grid(domain, where.shape) if isinstance(where, Grid) else where)
    return np.where(np.isnan(there.values).any(axis=1, keepdims=True), np.nan, outputs)


def _apply_to_group(
    operator: "Operator", inputs: Functions, group: NDArray[Any], where: Where, first: int
) -> Floats:
    """The outputs for the samples numbered in `group`. A refusal names the first at fault."""

    def attempt(samples: NDArray[Any]) -> Floats | RefusalError:
        # Repeated up to the group's size, fewer samples need no new compilation.
        batch = _batch(inputs, where, np.resize(samples, len(group)))
        try:
            with raising_refusals():
                return np.asarray(_apply_batch(operator, *batch))
        except RefusalError as refusal:
            return refusal

    if not isinstance(outcome := attempt(group), RefusalError):
        return outcome
    suspects = group
    while len(suspects) > 1:
        earlier, later = np.array_split(suspects, 2)
        suspects = earlier if isinstance(attempt(earlier), RefusalError) else later
    if len(group) > 1 and isinstance(alone := attempt(suspects), RefusalError):
        outcome = alone
    raise RefusalError(f"sample {first + suspects[0]}: {outcome.message}", hint=outcome.hint)


@eqx.filter_jit
def _apply_batch(operator: "Operator", batch: Sampled, shared: Any, own: Any) -> Array:
    outputs: Array = map_batch(
        lambda each: operator.apply(each[0], shared or each[1]).values, (batch, own)
    )
    return outputs
