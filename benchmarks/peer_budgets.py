"""The error after equal time, where the peer's schedule and settings are fitted to that time."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from machine import alone, table_head

#: Each of the peer's recipes is first tried for this share of the time, which is not counted.
TRIAL_SHARE = 0.1
VALIDATION_PAIRS, WARM_UP = 50, 0.05


class Recipe(NamedTuple):
    """Settings of neuraloperator's own FNO. It trains on every `stride`-th point."""

    width: int
    modes: int
    batch: int
    rate: float
    stride: int = 1


def shifted_and_reflected(pairs: Any, rng: np.random.Generator) -> Any:
    pairs = pairs.roll(int(rng.integers(pairs.shape[-1])), -1)
    return -pairs.flip(-1) if rng.random() < 0.5 else pairs


def turned_and_reflected(pairs: Any, rng: np.random.Generator) -> Any:
    pairs = pairs.rot90(int(rng.integers(4)), (-2, -1))
    return pairs.flip(-1) if rng.random() < 0.5 else pairs


@dataclass(frozen=True)
class Contest:
    """The symmetries that Banach augments by, the peer's padding, and the peer's recipes."""

    augment: Callable[[Any, np.random.Generator], Any]
    padding: float | None
    recipes: tuple[Recipe, ...]


#: By the bundled spec.
CONTESTS = {
    "burgers-best": Contest(
        shifted_and_reflected,
        None,
        (
            Recipe(32, 16, 20, 3e-3),
            Recipe(32, 16, 20, 3e-3, stride=4),
            Recipe(32, 16, 20, 1e-2, stride=4),
            Recipe(32, 16, 20, 2e-2, stride=4),
        ),
    ),
    "darcy-best": Contest(
        turned_and_reflected,
        0.1,
        (
            Recipe(24, 12, 4, 1e-2),
            Recipe(16, 8, 4, 1e-2),
            Recipe(16, 8, 4, 1e-2, stride=2),
            Recipe(16, 8, 4, 3e-3, stride=2),
        ),
    ),
}


def peer_error(
    name: str, recipe: Recipe, pairs: np.ndarray, scored: np.ndarray, seconds: float, device: str
) -> float:
    """Train with AdamW and a cosine in time. The arrays are (side, sample, channel, *grid)."""
    import torch
    from neuralop import LpLoss
    from neuralop.models import FNO

    torch.manual_seed(0)
    contest, rng, dimension = CONTESTS[name], np.random.default_rng(0), pairs.ndim - 3
    place = {"cpu": "cpu", "gpu": "cuda"}[device]
    pairs, scored = (torch.tensor(x, dtype=torch.float32, device=place) for x in (pairs, scored))
    means, deviations = pairs.flatten(1).mean(1), pairs.flatten(1).std(1)
    # Burgers' equation does not depend on the position.
    options = {"positional_embedding": "grid" if contest.padding else None}
    modes = (2 * recipe.modes,) * dimension
    model = FNO(modes, 1, 1, recipe.width, domain_padding=contest.padding, **options).to(place)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=1e-4)
    relative_l2 = LpLoss(dimension, reduction="mean")
    kept = (..., *[slice(None, None, recipe.stride)] * dimension)

    def error(both: Any) -> Any:
        predicted = model((both[0] - means[0]) / deviations[0]) * deviations[1] + means[1]
        return relative_l2(predicted, both[1])

    started, batches = time.perf_counter(), []
    while (progress := (time.perf_counter() - started) / seconds) < 1:
        batches = batches or list(torch.randperm(pairs.shape[1]).split(recipe.batch))
        factor = min(progress / WARM_UP, 1) * (1 + math.cos(math.pi * progress)) / 2
        optimizer.param_groups[0]["lr"] = recipe.rate * factor
        optimizer.zero_grad()
        error(contest.augment(pairs[:, batches.pop()], rng)[kept]).backward()
        optimizer.step()
    with torch.no_grad():
        return float(np.mean([float(error(one)) for one in scored.split(1, dim=1)]))


def banach_result(name: str, minutes: float, device: str) -> tuple[float, float, list[np.ndarray]]:
    """The test error, the seconds with compilation, and the training and the test pairs."""
    import banach

    budget = [f"training.minutes={minutes}", "training.epochs=100000", "training.calibration=0"]
    spec = banach.load_spec(name, [*budget, f"hardware.platform={device}"])
    splits = spec.data.training_pairs(spec.problem), spec.data.test_pairs(spec.problem, None)
    started = time.perf_counter()
    model = banach.train(spec, quiet=True)
    seconds = time.perf_counter() - started
    arrays = [np.stack([each.inputs.values, each.outputs.values]) for each in splits]
    return model.evaluate().relative_l2, seconds, arrays


def peer_result(
    name: str, stride: int, pairs: np.ndarray, test: np.ndarray, seconds: float, device: str
) -> tuple[float, Recipe]:
    """The test error of the recipe that does best in short trials, among those of one stride."""
    pairs, validation = np.split(pairs, [-VALIDATION_PAIRS], axis=1)

    def trial(recipe: Recipe) -> float:
        error = alone(peer_error, name, recipe, pairs, validation, TRIAL_SHARE * seconds, device)
        return np.nan_to_num(error, nan=np.inf)

    recipes = [recipe for recipe in CONTESTS[name].recipes if recipe.stride == stride]
    best = min(recipes, key=trial) if len(recipes) > 1 else recipes[0]
    return alone(peer_error, name, best, pairs, test, seconds, device), best


def report(names: list[str], minutes: float, device: str) -> None:
    """Short trials favour a coarse grid, so the peer gets a whole run for each stride."""
    print(table_head("Data", "Seconds", "Banach", "neuraloperator", "Ratio", "Its recipe"))
    for name in names:
        ours, seconds, arrays = alone(banach_result, name, minutes, device)
        for stride in sorted({recipe.stride for recipe in CONTESTS[name].recipes}):
            theirs, recipe = peer_result(name, stride, *arrays, seconds, device)
            errors = f"{ours:.2g} | {theirs:.2g} | {ours / theirs:.2f}"
            print(f"| `{name}` | {seconds:.0f} | {errors} | {recipe} |", flush=True)
