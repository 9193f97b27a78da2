"""Runs compiled programs side by side on a CPU's cores.

XLA's own threads gain little on one sample, so each core is given a share of the samples instead.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, final

import equinox as eqx
import jax
from jax.extend.core import jaxprs_in_params

from banach.runtime.batching import available_cores, current_device
from banach.runtime.devices import running_on
from banach.runtime.hardware import Hardware

_Part = TypeVar("_Part")

_LAPACK = {"cholesky", "eig", "eigh", "lu", "qr", "schur", "svd", "triangular_solve"}


@final
@dataclass(frozen=True)
class Threads:
    """`count` threads, each with JAX set up for the `hardware`."""

    hardware: Hardware
    count: int

    def map(self, function: Callable[[_Part], Any], parts: Sequence[_Part]) -> list[Any]:
        """`function` of each part, in order."""

        def run(part: _Part) -> Any:
            with running_on(self.hardware):  # JAX's settings belong to a thread
                return jax.block_until_ready(function(part))

        if self.count == 1 or len(parts) == 1:
            return [function(part) for part in parts]
        return list(_pool(self.count).map(run, parts))


def cpu_workers() -> int:
    """How many compiled programs are worth running at once."""
    return available_cores() if current_device().platform == "cpu" else 1


def in_parallel(hardware: Hardware, program: Callable[..., Any], *arguments: Any) -> Threads:
    """As many threads as can safely run `program` at once.

    That is one if it factorises matrices: a batched LAPACK call waits on XLA's own threads, and
    deadlocks if all of them are waiting.

    Args:
        hardware: Where it runs.
        program: A function that JAX can trace. It is not run here.
        arguments: An example of its arguments.
    """
    count = cpu_workers()
    if count > 1 and _calls_lapack(eqx.filter_make_jaxpr(program)(*arguments)[0].jaxpr):
        count = 1
    return Threads(hardware, count)


def _calls_lapack(jaxpr: Any) -> bool:
    for equation in jaxpr.eqns:
        if equation.primitive.name in _LAPACK:
            return True
        if any(_calls_lapack(inner) for inner in jaxprs_in_params(equation.params)):
            return True
    return False


@cache
def _pool(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count)
