"""What a figure was measured on, and the head of its table."""

import multiprocessing
import os
import platform
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any


def describe(*distributions: str) -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    cores = len(os.sched_getaffinity(0)) if names else os.cpu_count()
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in distributions)
    return f"{cores} cores of {names[0] if names else platform.processor()}; {versions}"


def table_head(*columns: object) -> str:
    return f"| {' | '.join(map(str, columns))} |\n{'|---' * len(columns)}|"


def alone(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call in a new process, so that no other library's threads or memory disturb it."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)
