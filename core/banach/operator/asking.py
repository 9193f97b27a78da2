"""Puts one question to a `Predictor` for each of a set of inputs."""

from collections.abc import Callable
from typing import TypeVar

import jax.numpy as jnp

from banach.data.functions import Functions
from banach.errors import RefusalError
from banach.geometry.sampled import Mesh, Sampled
from banach.operator.operator import Operator
from banach.runtime.devices import running_on
from banach.runtime.refusals import raising_refusals

_T = TypeVar("_T")


def ask_each(
    operator: Operator,
    inputs: Functions | None,
    query: Mesh,
    ask: Callable[[Sampled | None, Mesh], _T],
    first: int = 0,
) -> list[_T]:
    """What `ask` gives for each input and its query, on the operator's hardware.

    Args:
        operator: The operator.
        inputs: With None, `ask` is called once, for the predictor's own input.
        query: Where to answer.
        ask: Takes one input and its query.
        first: The number that a refusal gives to the first input.
    """
    with running_on(operator.hardware), raising_refusals():
        if inputs is None:
            return [ask(None, query)]
        results = []
        for sample in range(len(inputs)):
            values = inputs[sample : sample + 1].loaded().values[0]
            mesh = inputs.mesh.select(sample)
            function = Sampled(jnp.asarray(values, operator.hardware.dtype), mesh)
            try:
                with raising_refusals():
                    results.append(ask(function, query.select(sample)))
            except RefusalError as refusal:
                refusal.message = f"sample {first + sample}: {refusal.message}"
                raise
        return results
