"""Generates numbered samples in parallel, or finds them in the cache folder."""

import hashlib
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from threadpoolctl import threadpool_limits

from banach.geometry.grids import Floats
from banach.io.folders import cache_folder
from banach.io.storage import pack, write_atomically
from banach.progress import progress_bar
from banach.runtime.batching import available_cores

#: Gives the input and output of the sample with this number.
Generator = Callable[[int], tuple[Floats, Floats]]

_log = logging.getLogger(__name__)


def cached_samples(
    generate: Generator, count: int, *, name: str, recipe: str, title: str
) -> tuple[Floats, Floats]:
    """The first `count` samples. Only those that are not yet in the cache are generated.

    Args:
        generate: Makes one sample from its number alone. It is called from several threads.
        count: The number of samples.
        name: The start of the cache file's name.
        recipe: Text that says all that the samples depend on. Its hash ends the file's name.
        title: What the progress bar says.

    Returns:
        The inputs and the outputs, each with a leading sample axis.
    """
    digest = hashlib.sha256(recipe.encode()).hexdigest()[:20]
    path = cache_folder() / f"{name}-{digest}.safetensors"
    inputs, outputs = _read(path, count)
    if len(inputs) == count:
        return inputs, outputs
    new = _generate_in_parallel(generate, range(len(inputs), count), title)
    inputs = np.stack([*inputs, *(pair[0] for pair in new)])
    outputs = np.stack([*outputs, *(pair[1] for pair in new)])
    try:
        write_atomically(path, pack({"inputs": inputs, "outputs": outputs}))
    except OSError as error:
        _log.warning("The data were not cached (%s). BANACH_CACHE sets the folder.", error)
    return inputs, outputs


def _read(path: Path, count: int) -> tuple[Floats, Floats]:
    """Up to `count` samples from a cache file. If it is absent or damaged, there are none."""
    try:
        with safe_open(path, "numpy") as file:
            stored = min(count, file.get_slice("inputs").get_shape()[0])
            return file.get_slice("inputs")[:stored], file.get_slice("outputs")[:stored]
    except (OSError, SafetensorError):
        return np.empty(0), np.empty(0)


def _generate_in_parallel(
    generate: Generator, numbers: range, title: str
) -> list[tuple[Floats, Floats]]:
    pairs = []
    with (
        progress_bar(title) as show,
        threadpool_limits(1),  # the samples already fill the cores
        ThreadPoolExecutor(available_cores()) as pool,
    ):
        try:
            for pair in pool.map(generate, numbers):
                pairs.append(pair)
                show(len(pairs) / len(numbers), f"{len(pairs)}/{len(numbers)}")
        finally:
            pool.shutdown(cancel_futures=True)
    return pairs
