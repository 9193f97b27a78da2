"""Times compiled calls."""

import time
from collections.abc import Callable
from typing import Any

import jax


def fastest(call: Callable[[], Any], *, seconds: float = 0.5) -> float:
    """The least time of a call that is already compiled, over as many as fit in `seconds`."""
    times: list[float] = []
    while sum(times) < seconds:
        started = time.perf_counter()
        jax.block_until_ready(call())
        times.append(time.perf_counter() - started)
    return min(times)
