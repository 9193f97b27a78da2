"""Runs compiled programs side by side on a CPU's cores.

XLA's own threads gain little on one sample, so each core is given a share of the samples instead.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, final

import jax

from banach.runtime.batching import available_cores, current_device
from banach.runtime.devices import running_on
from banach.runtime.hardware import Hardware

_Part = TypeVar("_Part")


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


@cache
def _pool(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count)
