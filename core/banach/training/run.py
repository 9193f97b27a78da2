"""A training run, from its spec to its folder."""

import json
import logging
import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import equinox as eqx
import jax
import numpy as np

from banach.data.splits import Splits
from banach.errors import BanachError
from banach.model import manifest
from banach.model.building import fit
from banach.model.calibration import describe
from banach.model.manifest import Manifest, digest
from banach.model.model import Model, load
from banach.model.saving import Folder, save_model
from banach.operator.operator import Operator
from banach.runtime.devices import running_on
from banach.runtime.hosts import from_first_host, host_count, host_rank, same_on_all_hosts
from banach.spec.document import Document
from banach.spec.loading import SpecLike, checked, load_spec
from banach.spec.model import Spec
from banach.training.checkpoints import (
    Checkpoint,
    Record,
    State,
    differences,
    save_checkpoint,
)
from banach.training.descent import descend
from banach.training.phases import Lesson, Phase
from banach.training.preparation import prepare
from banach.training.step import Step

_DATA = "the data's hash"

_log = logging.getLogger(__name__)


def train(
    spec: Spec | SpecLike, out: Folder, *, resume: bool = False, overwrite: bool = False
) -> Model:
    """Train an operator, save it in the folder `out`, and return it.

    A folder that already holds a run is refused, unless you `resume` or `overwrite` it.
    After `join_hosts`, every process calls this with one shared folder, which rank 0 writes.
    """
    spec, folder = spec if isinstance(spec, Spec) else load_spec(spec), Path(out)
    checkpoint = None
    if resume and overwrite:
        raise BanachError("expected --resume or --overwrite, found both", hint="give only one")
    if resume and (folder / manifest.CHECKPOINT).is_file():
        checkpoint = Checkpoint.read(folder)
    elif resume and (folder / manifest.MANIFEST).is_file() and Manifest.read(folder).finished:
        saved = load(folder, registry=spec.registry).spec
        _check_same(deciding_settings(saved), deciding_settings(spec), folder)
        _log.warning("%s has already finished training.", folder)
        return load(folder, registry=spec.registry)
    else:
        _check_free(folder, overwrite=overwrite)
    with spec.locating(), running_on(spec.hardware):
        _run(spec, folder, checkpoint)
    return load(folder, [f"hardware.platform={spec.hardware.platform}"], registry=spec.registry)


def _run(spec: Spec, folder: Path, checkpoint: Checkpoint | None) -> None:
    lesson, operator = prepare(spec)
    identity = deciding_settings(spec) | {_DATA: digest(lesson.seen.tobytes())[:12]}
    phases = spec.training.objective.phases(lesson)
    _check_hosts_agree(identity, checkpoint)
    if checkpoint:
        _check_same(_with_later_keys(checkpoint.record.identity, spec), identity, folder)
        state = _restored(checkpoint, operator, phases)
    else:
        started = time.monotonic()
        operator = _as_on_first_host(fit(operator, lesson.training, lesson.fitting))
        seconds = float(from_first_host(np.float32(time.monotonic() - started)))
        state = State(Record(identity=identity, seconds=seconds), operator, operator)
    states = descend(state, phases, spec.training)
    if host_rank() == 0:
        _record(states, lesson, folder)
    else:
        deque(states, maxlen=0)
    same_on_all_hosts(b".")  # the others wait here for the model


def _record(states: Iterator[State], lesson: Lesson, folder: Path) -> None:
    """Follow a run, saving checkpoints as it goes and a model however it ends."""
    state = next(states)  # a run that cannot take one step leaves the folder as it was
    save_checkpoint(state, folder)
    saved_at = time.monotonic()
    try:
        for state in states:
            if time.monotonic() - saved_at > lesson.spec.training.checkpoint_seconds:
                save_checkpoint(state, folder)
                saved_at = time.monotonic()
    except (KeyboardInterrupt, BanachError):
        _save(state, lesson, folder, finished=False)
        raise
    _save(state, lesson, folder, finished=True)
    (folder / manifest.CHECKPOINT).unlink()


def _save(state: State, lesson: Lesson, folder: Path, *, finished: bool) -> None:
    save_checkpoint(state, folder)  # calibration takes a while, and may be interrupted
    splits = Splits(lesson.training, lesson.validation, lesson.calibration, lesson.fitting)
    history, seconds = state.record.history, state.record.seconds
    metadata = describe(
        state.best, lesson.spec, splits, history=history, seconds=seconds, finished=finished
    )
    save_model(state.best, metadata, folder)


def _check_hosts_agree(identity: dict[str, Any], checkpoint: Checkpoint | None) -> None:
    place = checkpoint and (checkpoint.record.phase, checkpoint.record.step)
    if not same_on_all_hosts(digest(json.dumps([identity, place]).encode()).encode()):
        raise BanachError(
            "the processes differ in their spec, their data or the checkpoint that they see",
            hint="give each the same command, with the data and --out on a shared file system",
        )


def _as_on_first_host(operator: Operator) -> Operator:
    """A fit depends on rounding, as a principal component's sign does."""
    if host_count() == 1:
        return operator
    arrays, static = eqx.partition(operator, eqx.is_array)
    same: Operator = eqx.combine(jax.device_put(from_first_host(arrays)), static)
    return same


def _restored(checkpoint: Checkpoint, operator: Operator, phases: Sequence[Phase]) -> State:
    started = any(name.startswith("optimizer.") for name in checkpoint.arrays)
    optimizer = Step(operator, phases[checkpoint.record.phase]).initial_state() if started else None
    return checkpoint.restore(State(checkpoint.record, operator, operator, optimizer))


def deciding_settings(spec: Spec) -> dict[str, Any]:
    """The settings that decide the weights."""
    free = {"hardware": {"platform", "devices", "memory_gib"}, "training": {"checkpoint_seconds"}}
    return spec.model_dump(mode="json", exclude=free | {"input": {"labels"}, "output": {"labels"}})


def _with_later_keys(identity: dict[str, Any], spec: Spec) -> dict[str, Any]:
    """A run that an earlier release began has the defaults of the keys added since."""
    settings = Document({key: value for key, value in identity.items() if key != _DATA})
    return identity | deciding_settings(checked(settings, (), spec.registry))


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
