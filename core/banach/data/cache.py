"""Generates a source's pairs, or finds them on disk."""

import hashlib
import logging
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import platformdirs
import safetensors.numpy
from safetensors import SafetensorError
from threadpoolctl import threadpool_limits

from banach.components.sources import Problem
from banach.data.functions import Functions
from banach.data.generated import GeneratedSource
from banach.data.pairs import Pairs
from banach.data.storage import pack, write_atomically
from banach.errors import BanachError
from banach.numerics.batching import available_cores
from banach.numerics.meshes import Floats, Grid
from banach.progress import progress_bar

MAX_BYTES = 2**33

Split = Literal["training", "test", "calibration"]

_log = logging.getLogger(__name__)


def generated_pairs(
    source: GeneratedSource, problem: Problem, split: Split, count: int, shape: tuple[int, ...]
) -> Pairs:
    grids = Grid.of(problem.input.domain, shape), Grid.of(problem.output.domain, shape)
    values = grids[0].size * problem.input.channels + grids[1].size * problem.output.channels
    if 8 * count * values > MAX_BYTES:
        raise BanachError(
            f"{count} pairs on a grid of {grids[0]} are past the limit of {MAX_BYTES // 2**30} GiB",
            hint="ask for fewer samples or a lower resolution",
        )
    settings = source.model_dump_json(
        exclude={"samples", "test_samples", "resolution", "symmetries"}
    )
    recipe = repr((source.revision, settings, problem.input, problem.output, grids, split, count))
    folder = Path(os.environ.get("BANACH_CACHE") or platformdirs.user_cache_path("banach"))
    path = folder / f"{source.kind}-{hashlib.sha256(recipe.encode()).hexdigest()[:20]}.safetensors"

    arrays = None
    with suppress(OSError, SafetensorError):
        arrays = safetensors.numpy.load_file(path)
    if arrays is None:
        arrays = _generate(source, grids, split, count)
        try:
            write_atomically(path, pack(arrays))
        except OSError as error:
            _log.warning("The data were not cached (%s). BANACH_CACHE sets the folder.", error)
    return Pairs(Functions(arrays["inputs"], grids[0]), Functions(arrays["outputs"], grids[1]))


def _generate(
    source: GeneratedSource, grids: tuple[Grid, Grid], split: Split, count: int
) -> dict[str, Floats]:
    def generate(index: int) -> tuple[Floats, Floats]:
        pair = source.generate(
            np.random.default_rng([source.seed, get_args(Split).index(split), index]), *grids
        )
        if not all(np.isfinite(side).all() for side in pair):
            raise BanachError(f"the solver gave NaN or infinity for {split} sample {index}")
        return pair

    pairs = []
    with (
        progress_bar(f"Generating {source.kind} {split} data") as show,
        threadpool_limits(1),  # the samples already fill the cores
        ThreadPoolExecutor(available_cores()) as pool,
    ):
        try:
            for pair in pool.map(generate, range(count)):
                pairs.append(pair)
                show(len(pairs) / count, f"{len(pairs)}/{count}")
        finally:
            pool.shutdown(cancel_futures=True)
    inputs, outputs = zip(*pairs, strict=True)
    return {"inputs": np.stack(inputs), "outputs": np.stack(outputs)}
