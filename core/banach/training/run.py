"""A training run, from its spec to its folder."""

import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from banach.errors import BanachError
from banach.models import manifest
from banach.models.building import fit
from banach.models.hardware import running_on
from banach.models.manifest import Manifest, digest
from banach.models.operator import Operator
from banach.models.saving import Folder, Model, load, load_model, save_model
from banach.spec.loading import SpecLike, load_spec
from banach.spec.model import Spec
from banach.training.calibration import with_trust
from banach.training.checkpoints import (
    Checkpoint,
    Record,
    State,
    differences,
    save_checkpoint,
)
from banach.training.descent import descend
from banach.training.phases import Phase
from banach.training.preparation import prepare
from banach.training.step import Step

_log = logging.getLogger(__name__)


def train(
    spec: Spec | SpecLike, out: Folder, *, resume: bool = False, overwrite: bool = False
) -> Operator:
    """Train an operator, save it in the folder `out`, and return it.

    A folder that already holds a run is refused, unless you `resume` or `overwrite` it.
    """
    spec, folder = spec if isinstance(spec, Spec) else load_spec(spec), Path(out)
    checkpoint = None
    if resume and overwrite:
        raise BanachError("expected --resume or --overwrite, found both", hint="give only one")
    if resume and (folder / manifest.CHECKPOINT).is_file():
        checkpoint = Checkpoint.read(folder)
    elif resume and (folder / manifest.MANIFEST).is_file() and Manifest.read(folder).finished:
        saved = load_model(folder, registry=spec.registry).spec
        _check_same(_settings(saved), _settings(spec), folder)
        _log.warning("%s has already finished training.", folder)
        return load(folder, registry=spec.registry)
    else:
        _check_free(folder, overwrite=overwrite)
    with spec.locating(), running_on(spec.hardware):
        _run(spec, folder, checkpoint)
    return load(folder, [f"hardware.platform={spec.hardware.platform}"], registry=spec.registry)


def _run(spec: Spec, folder: Path, checkpoint: Checkpoint | None) -> None:
    lesson, operator = prepare(spec)
    seen = np.concatenate([lesson.training.fingerprints, lesson.validation.fingerprints])
    identity = _settings(spec) | {"the data's hash": digest(seen.tobytes())[:12]}
    phases = spec.training.objective.phases(lesson)
    if checkpoint:
        _check_same(checkpoint.record.identity, identity, folder)
        state = _restored(checkpoint, operator, phases)
    else:
        started = time.monotonic()
        operator = fit(operator, lesson.training)
        state = State(
            Record(identity=identity, seconds=time.monotonic() - started), operator, operator
        )
        save_checkpoint(state, folder)

    def save(state: State, *, finished: bool) -> None:
        for name in manifest.DERIVED:
            (folder / name).unlink(missing_ok=True)
        trusted, mean = (
            with_trust(state.best, lesson, intervals=finished),
            lesson.training.outputs.mean(),
        )
        save_model(Model(spec, trusted, mean, seen, state.record.seconds, finished), folder)

    saved_at = time.monotonic()
    try:
        for state in descend(state, phases, spec.training):  # noqa: B020 (it outlives an error)
            if time.monotonic() - saved_at > spec.training.checkpoint_seconds:
                save_checkpoint(state, folder)
                saved_at = time.monotonic()
    except (KeyboardInterrupt, BanachError):
        save_checkpoint(state, folder)
        save(state, finished=False)
        raise
    save_checkpoint(state, folder)  # calibration takes a while, and may be interrupted
    save(state, finished=True)
    (folder / manifest.CHECKPOINT).unlink()


def _restored(checkpoint: Checkpoint, operator: Operator, phases: Sequence[Phase]) -> State:
    started = any(name.startswith("optimizer.") for name in checkpoint.arrays)
    optimizer = Step(operator, phases[checkpoint.record.phase]).initial_state() if started else None
    return checkpoint.restore(State(checkpoint.record, operator, operator, optimizer))


def _settings(spec: Spec) -> dict[str, Any]:
    """The settings that decide the weights."""
    free = {"hardware": {"platform", "devices"}, "training": {"checkpoint_seconds"}}
    return spec.model_dump(mode="json", exclude=free)


def _check_same(old: dict[str, Any], new: dict[str, Any], folder: Path) -> None:
    if changes := list(differences(old, new)):
        raise BanachError(
            f"cannot resume a different run: {'; '.join(changes)}",
            hint="resume with the spec and data that began it, or choose another --out",
            place=str(folder),
        )


def _check_free(folder: Path, *, overwrite: bool) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise BanachError("is a file", hint="give a folder as --out", place=str(nearest))
    taken = [name for name in (*manifest.FILES, *manifest.DERIVED) if (folder / name).exists()]
    if taken and not overwrite:
        raise BanachError(
            f"already holds a model or a run ({', '.join(taken)})",
            hint="choose another --out, continue it with --resume, or replace it with --overwrite",
            place=str(folder),
        )
