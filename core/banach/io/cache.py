"""Generates a source's pairs, or finds them on disk."""

import hashlib
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Literal, get_args

import numpy as np
from safetensors import SafetensorError, safe_open
from threadpoolctl import threadpool_limits

from banach.components.sources import Problem
from banach.data.functions import Functions
from banach.data.pairs import Pairs
from banach.errors import BanachError
from banach.geometry.grids import Floats, Grid
from banach.io.folders import cache_folder
from banach.io.generated import GeneratedSource
from banach.io.storage import pack, write_atomically
from banach.progress import progress_bar
from banach.runtime.batching import available_cores

MAX_BYTES = 2**33

Split = Literal["training", "test", "calibration"]

_SIDES = ("inputs", "outputs")
_NOT_IN_RECIPE = {"samples", "test_samples", "resolution", "symmetries", "output_noise"}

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
    settings = source.model_dump_json(exclude=_NOT_IN_RECIPE)
    recipe = repr((source.revision, settings, problem.input, problem.output, grids, split))
    name = f"{source.kind}-{hashlib.sha256(recipe.encode()).hexdigest()[:20]}.safetensors"
    path, arrays = cache_folder() / name, {}
    # A sample depends only on its number, so a set is the start of any larger one.
    with suppress(OSError, SafetensorError), safe_open(path, "numpy") as file:
        stored = min(count, file.get_slice("inputs").get_shape()[0])
        arrays = {side: file.get_slice(side)[:stored] for side in _SIDES}
    if (found := len(arrays.get("inputs", ()))) < count:
        more = zip(*_generate(source, grids, split, range(found, count)), strict=True)
        arrays = {
            side: np.stack([*arrays.get(side, ()), *new])
            for side, new in zip(_SIDES, more, strict=True)
        }
        try:
            write_atomically(path, pack(arrays))
        except OSError as error:
            _log.warning("The data were not cached (%s). BANACH_CACHE sets the folder.", error)
    return Pairs(Functions(arrays["inputs"], grids[0]), Functions(arrays["outputs"], grids[1]))


def _generate(
    source: GeneratedSource, grids: tuple[Grid, Grid], split: Split, samples: range
) -> list[tuple[Floats, Floats]]:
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
            for pair in pool.map(generate, samples):
                pairs.append(pair)
                show(len(pairs) / len(samples), f"{len(pairs)}/{len(samples)}")
        finally:
            pool.shutdown(cancel_futures=True)
    return pairs
