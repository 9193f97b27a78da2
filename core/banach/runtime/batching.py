"""Runs a function of one sample over a batch, in the way that is fastest for its size."""

import os
from collections.abc import Callable, Iterator
from typing import Any

import jax
from jaxtyping import PyTree

# On a CPU, activations this large are faster one sample at a time, since they stay in cache.
_CACHED_VALUES = 8192
#: A batch size that no other axis is likely to be a multiple of.
_MARKER = 10_007


def available_cores() -> int:
    """The CPU cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def current_device() -> Any:
    """The device on which new arrays are placed."""
    return jax.default_device.value or jax.local_devices()[0]


def runs_one_by_one(function: Callable[[Any], Any], batch: PyTree) -> bool:
    """Whether a loop over samples beats one array: whether most of the work is on large values."""
    if current_device().platform != "cpu":
        return False
    marked = jax.tree.map(lambda x: jax.ShapeDtypeStruct((_MARKER, *x.shape[1:]), x.dtype), batch)
    made = _sizes_made(jax.make_jaxpr(jax.vmap(function))(marked))
    sizes = [size // _MARKER for size in made if size % _MARKER == 0]
    return 2 * sum(size for size in sizes if size >= _CACHED_VALUES) > sum(sizes)


def _sizes_made(program: Any) -> Iterator[int]:
    """The size of each value that a traced program makes, also inside its loops."""
    for equation in program.eqns:
        for made in equation.outvars:
            yield getattr(made.aval, "size", 0)
        if equation.primitive.name == "scan":
            yield from _sizes_made(equation.params["jaxpr"])


def map_batch(function: Callable[[Any], Any], batch: PyTree) -> Any:
    """`jax.vmap(function)(batch)`, as a loop over the samples where that is faster."""
    if runs_one_by_one(function, batch):
        return jax.lax.map(function, batch)
    return jax.vmap(function)(batch)
