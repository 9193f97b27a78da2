"""Runs JAX on a spec's hardware target."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import jax
import psutil

from banach.errors import BanachError
from banach.runtime.batching import available_cores, current_device
from banach.runtime.hardware import Hardware

_T = TypeVar("_T")

_CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")


def find_devices(hardware: Hardware) -> list[Any]:
    if hardware.devices > max(jax.config.values["jax_num_cpu_devices"], 1):
        with suppress(RuntimeError):  # JAX fixes their number when it starts
            jax.config.update("jax_num_cpu_devices", hardware.devices)
    try:
        found = jax.local_devices(
            backend=None if hardware.platform == "auto" else hardware.platform
        )
    except RuntimeError:
        raise BanachError(
            f"no {hardware.platform} device is present; JAX finds only {jax.default_backend()}",
            hint="install the build of JAX for that device, or use --set hardware.platform=auto",
            key=("hardware", "platform"),
        ) from None
    if len(found) < hardware.devices:
        split = f", or set JAX_NUM_CPU_DEVICES={hardware.devices} before JAX starts"
        raise BanachError(
            f"expected {hardware.devices} {found[0].platform} devices, found {len(found)}",
            hint=f"use --set hardware.devices={len(found)}{split * (found[0].platform == 'cpu')}",
            key=("hardware", "devices"),
        )
    return list(found[: hardware.devices])


def device_memory(hardware: Hardware) -> int:
    """The bytes that training may use on each device."""
    if hardware.memory_gib:
        return round(hardware.memory_gib * 2**30)
    if limit := (find_devices(hardware)[0].memory_stats() or {}).get("bytes_limit"):
        return int(limit)
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # it says "max" where there is no limit
        total = min(total, int(_CONTAINER_MEMORY.read_text()))
    return int(total // hardware.devices)


@contextmanager
def running_on(hardware: Hardware) -> Iterator[None]:
    """Inside, new arrays have the target's precision and sit on its first device."""
    with (
        jax.default_device(find_devices(hardware)[0]),
        jax.enable_x64(hardware.precision == "float64"),
        # A GPU would otherwise round the factors of each product to 10 bits.
        jax.default_matmul_precision("highest"),
    ):
        yield


def cpu_workers() -> int:
    """How many compiled programs are worth running at once."""
    return available_cores() if current_device().platform == "cpu" else 1


def in_parallel(
    function: Callable[[_T], Any], parts: Sequence[_T], hardware: Hardware
) -> list[Any]:
    """Run a compiled function on each part. XLA's own threads gain little on one sample."""

    def run(part: _T) -> Any:
        with running_on(hardware):  # JAX's settings belong to a thread
            return jax.block_until_ready(function(part))

    if len(parts) == 1 or cpu_workers() == 1:
        return list(map(function, parts))
    return list(_pool().map(run, parts))


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cpu_workers())
