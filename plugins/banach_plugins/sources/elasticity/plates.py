"""Solved plates, as pairs of functions on shuffled clouds of points."""

import hashlib
from pathlib import Path

import numpy as np

from banach import BanachError, PointSet
from banach.components import Problem
from banach.data import Functions, Pairs
from banach.geometry import Floats
from banach.io import cached_samples, features_of, read_array
from banach_plugins.sources.elasticity.solver import COEFFICIENTS, DEVIATION, solve

#: Raise this when the solver changes, so that cached plates are not reused.
_REVISION = 1
#: Each split draws from random streams of its own.
_STREAMS = {"training": 0, "test": 1, "calibration": 2}


def read_holes(path: Path, *, least: int) -> Floats:
    """The coefficients of `least` or more holes, of shape (hole, 10)."""
    holes = np.asarray(read_array(path), float)
    if holes.ndim != 2 or holes.shape[1] != COEFFICIENTS or not np.isfinite(holes).all():
        raise BanachError(
            f"expected {COEFFICIENTS} finite numbers for each hole in {path}, found an array of "
            f"shape {holes.shape}",
            key=("data", "shapes"),
        )
    if len(holes) < least:
        raise BanachError(
            f"training and testing need {least} different holes, and {path} has {len(holes)}",
            hint="lower data.samples or data.test_samples",
            key=("data", "shapes"),
        )
    return holes


def plates(problem: Problem, split: str, count: int, *, holes: Floats | None, seed: int) -> Pairs:
    """The first plates of a split. Those that are not in the cache are solved.

    Args:
        problem: Its input space says which features to compute.
        split: `training`, `test` or `calibration`.
        count: The number of plates.
        holes: Their coefficients, of shape (hole, 10). The test split counts from the last row
            backwards. With None, they are drawn.
        seed: Decides what is drawn.
    """
    rows = holes[::-1] if holes is not None and split == "test" else holes

    def generate(number: int) -> tuple[Floats, Floats]:
        rng = np.random.default_rng([seed, _STREAMS[split], number])
        hole = rng.normal(0, DEVIATION, COEFFICIENTS) if rows is None else rows[number]
        points, stress = solve(hole)
        order = rng.permutation(len(stress))
        points = points[:, order]
        return np.concatenate([points, features_of(problem.input, points.T)]), stress[None, order]

    digest = None if holes is None else hashlib.sha256(holes.tobytes()).hexdigest()
    inputs, stresses = cached_samples(
        generate,
        count,
        name="elasticity",
        recipe=repr((_REVISION, seed, split, digest, problem.input.features)),
        title=f"Generating elasticity {split} data",
    )
    points, features = np.split(inputs, [2], axis=1)
    weights = np.full(stresses[:, 0].shape, 1 / stresses.shape[-1])
    mesh = PointSet(problem.input.domain, points, weights)
    return Pairs(Functions(features, mesh), Functions(stresses, mesh))
