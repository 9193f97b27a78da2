"""The time to reach the error that a peer has after its standard recipe."""

import hashlib
import json
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import banach
import first_steps
from banach.data import relative_errors
from machine import alone, table_head
from peer_recipes import RACES, Race

#: Once a recipe's error is known, this share of it is enough to time it: its steps are all alike.
TIMED_SHARE = 0.02
#: Each is a run of its own, with the schedule fitted to it.
EPOCHS = (3, 5, 8, 12, 20, 30, 50, 80, 120, 200)


def run_peer(race: Race, share: float) -> tuple[float, float]:
    """The test error after `share` of the recipe, and the seconds that all of it takes."""
    spec = banach.load_spec(race.spec, race.overrides)
    training, test = (
        spec.data.training_pairs(spec.problem),
        spec.data.test_pairs(spec.problem, None),
    )
    arrays = training.inputs.values, training.outputs.values, test.inputs.values
    predicted, seconds = alone(race.train, arrays, share)
    return float(relative_errors(predicted, test.outputs).mean()), seconds / share


def peer_error(name: str, folder: Path) -> float:
    race = RACES[name]
    data = banach.load_spec(race.spec, race.overrides).model_dump(include={"input", "data"})
    recipe = repr((metadata.version(race.peer), getattr(race.train, "keywords", None), data))
    path = folder / f"{name} {hashlib.sha256(recipe.encode()).hexdigest()[:8]}.json"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(run_peer(race, 1)[0]))
    return json.loads(path.read_text())


def run_banach(race: Race, *overrides: str) -> tuple[float, float]:
    """The test error, and the seconds of the whole command with nothing compiled beforehand."""
    with tempfile.TemporaryDirectory() as folder:
        settings = [f"--set={each}" for each in (*race.overrides, *overrides)]
        result, seconds = first_steps.banach("train", race.spec, "--out", folder, *settings)
        return result["relative_l2"], seconds


def report(folder: Path, names: list[str]) -> None:
    print(
        table_head(
            "Race", "Peer's error", "Peer, s", "Augmented", "Epochs", "Error", "Banach, s", "Sooner"
        )
    )
    for name in names:
        race, goal = RACES[name], peer_error(name, folder)
        theirs, ladder = run_peer(race, TIMED_SHARE)[1], list(EPOCHS)
        for augment in ("true", "false"):
            for epochs in ladder:
                error, ours = run_banach(
                    race,
                    f"training.epochs={epochs}",
                    f"training.augment={augment}",
                    "training.calibration=0",  # the peers make no prediction intervals
                )
                print(f"{name}, {epochs} epochs: {error:.3g} in {ours:.0f} s", file=sys.stderr)
                if error <= goal or ours > theirs / 4:
                    break
            ladder = ladder[ladder.index(epochs) :]
            ratio = f"{theirs / ours:.1f}×" if error <= goal else "under 4×"
            print(
                f"| {name} | {goal:.3g} | {theirs:.0f} | {'yes' if augment == 'true' else 'no'} "
                f"| {epochs} | {error:.3g} | {ours:.0f} | {ratio} |",
                flush=True,
            )
