"""How much memory a device has, and how much a program or a tree of arrays takes."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import psutil
from jaxtyping import PyTree

from banach.runtime.devices import find_devices
from banach.runtime.hardware import Hardware

_CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")


def device_memory(hardware: Hardware) -> int:
    """The bytes that training may use on each device."""
    if hardware.memory_gib:
        return round(hardware.memory_gib * 2**30)
    statistics = find_devices(hardware)[0].memory_stats() or {}
    if statistics.get("bytes_limit"):
        return int(statistics["bytes_limit"])
    return host_memory() // hardware.devices


def host_memory() -> int:
    """The bytes of main memory that this process may use."""
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # it says "max" where there is no limit
        total = min(total, int(_CONTAINER_MEMORY.read_text()))
    return int(min(total, _free_address_space()))


def program_bytes(program: Any) -> int:
    """The memory that a compiled program needs for its arguments, results and workspace."""
    usage = program.memory_analysis()
    return int(usage.argument_size_in_bytes + usage.output_size_in_bytes + usage.temp_size_in_bytes)


def tree_bytes(tree: PyTree) -> int:
    """The memory that a tree of arrays takes. Shapes may stand for the arrays."""
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def _free_address_space() -> float:
    """What is left under `ulimit -v`."""
    if not hasattr(psutil, "RLIMIT_AS"):
        return math.inf
    process = psutil.Process()
    limit, _ = process.rlimit(psutil.RLIMIT_AS)
    if limit == psutil.RLIM_INFINITY:
        return math.inf
    return float(max(limit - process.memory_info().vms, 0))
