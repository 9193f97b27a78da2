"""The one way to train: from a spec, optional data and an optional parent, to a model."""

import json
import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import equinox as eqx
import jax
import numpy as np

from banach.components.observers import Callback, Observer, Run
from banach.components.phases import Phase
from banach.data.pairs import Pairs
from banach.errors import BanachError
from banach.io.storage import pack
from banach.model.building import fit
from banach.model.calibration import describe
from banach.model.datasets import check_same_data
from banach.model.manifest import WEIGHTS, digest
from banach.model.model import Model, load
from banach.model.saving import Folder
from banach.operator.operator import Operator
from banach.operator.trees import arrays_by_path
from banach.runtime.devices import find_devices, running_on
from banach.runtime.exhaustion import reporting_exhaustion
from banach.runtime.hosts import from_first_host, host_count, host_rank, same_on_all_hosts
from banach.spec.loading import SpecLike, load_spec, with_data, with_overrides
from banach.spec.model import Spec
from banach.training.checkpoints import Checkpoint
from banach.training.descent import descend
from banach.training.fine_tuning import check_trains_something
from banach.training.folders import RunFolder, claimed
from banach.training.identity import check_same_run, deciding_settings, identity_of
from banach.training.observing import ProgressDisplay, observing
from banach.training.preparation import Setup, phases_of, prepare, with_defaults
from banach.training.state import Record, State

_log = logging.getLogger(__name__)


def train(
    spec: Spec | SpecLike,
    out: Folder | None = None,
    *,
    data: Any = None,
    start: Model | Folder | None = None,
    overrides: Iterable[str] = (),
    observers: Iterable[Observer | Callback] = (),
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
) -> Model:
    """Train a model.

    After `join_hosts`, every process calls this with the same arguments, and rank 0 writes `out`.

    Args:
        spec: A YAML or JSON file, a bundled spec's name, a mapping or a `Spec`.
        out: A folder for checkpoints and the model. Without one, nothing is written.
        data: In place of the spec's `data`, a tuple (inputs, outputs) of NumPy, xarray or pandas,
            of which a share is held out for testing. Or `Pairs`, of which none is. Or
            trajectories: their states, a Dataset, or a dict with `states` and any `parameters`,
            `static` fields and `forcing`.
        start: A model to fine-tune, or its folder. It is not changed.
        overrides: Each is `key.path=value`, as `--set` takes them. A `Spec` keeps the `output`,
            the optimiser and the batch size that it was loaded with.
        observers: More observers than the spec's, or your own callbacks.
        resume: Continue the run in `out`. If it has finished, give its model.
        overwrite: Replace what is in `out`. A model there stays until the new one has finished.
        quiet: Show no progress, and leave out the spec's observers that only watch.

    Returns:
        The model with the weights of the best epoch.

    Raises:
        BanachError: If the spec or the data are at fault, or training diverges.
    """
    spec = _checked_spec(spec, data, list(overrides))
    find_devices(spec.hardware)  # a CPU can be split only before JAX computes anything
    parent = _parent(start, out, spec)
    if resume and out is None:
        raise BanachError("there is no run to resume", hint="give its folder as `out`")
    with ExitStack() as stack:
        stack.enter_context(reporting_exhaustion())
        stack.enter_context(spec.locating())
        folder = None
        if out is not None:
            claim = claimed(Path(out), spec, resume=resume, overwrite=overwrite)
            folder = stack.enter_context(claim)
        setup = prepare(spec, data if isinstance(data, Pairs) else None, parent)
        if folder is not None and folder.is_finished:
            return _finished_model(folder.path, setup)
        watchers = [each for each in spec.training.observers if each.stops or not quiet]
        displays = [] if quiet else [ProgressDisplay()]
        with running_on(setup.spec.hardware):
            return _run(setup, folder, [*watchers, *observers, *displays])


def _checked_spec(spec: Spec | SpecLike, data: Any, overrides: list[str]) -> Spec:
    if data is not None and not isinstance(data, Pairs):
        return with_data(spec, data, overrides)
    if isinstance(spec, Spec):
        return with_overrides(spec, overrides)
    return load_spec(spec, overrides)


def _parent(start: Model | Folder | None, out: Folder | None, spec: Spec) -> Model | None:
    if start is None:
        return None
    parent = start if isinstance(start, Model) else load(start, registry=spec.registry)
    if out is not None and _holds(Path(out), start):
        raise BanachError(
            "is the model to start from, which fine-tuning never changes",
            hint="choose another --out",
            place=str(out),
        )
    return parent


def _holds(folder: Path, model: Model | Folder) -> bool:
    if not isinstance(model, Model):
        return folder.exists() and folder.samefile(model)
    weights = folder / WEIGHTS
    return weights.is_file() and weights.read_bytes() == pack(arrays_by_path(model.operator))


def _finished_model(folder: Path, setup: Setup) -> Model:
    """The model in `folder`, if this spec and these data are what trained it."""
    spec = setup.spec
    model = load(folder, [f"hardware.platform={spec.hardware.platform}"], registry=spec.registry)
    sampling = model.operator.sampling
    saved = with_defaults(model.spec, sampling, sampling.count)
    check_same_run(deciding_settings(saved), deciding_settings(spec), folder)
    check_same_data(model.metadata, setup.splits)
    _log.warning("%s has already finished training.", folder)
    return model


def _run(setup: Setup, folder: RunFolder | None, observers: list[Observer | Callback]) -> Model:
    phases = phases_of(setup.spec, setup.splits)
    if setup.parent is not None:
        check_trains_something(setup.operator, phases, setup.spec)
    identity = identity_of(setup.spec, setup.splits)
    checkpoint = folder.checkpoint if folder else None
    _check_hosts_agree(identity, checkpoint)
    if folder and checkpoint:
        check_same_run(checkpoint.header.identity, identity, folder.path)
    if host_rank() > 0:
        folder, observers = None, []

    history = checkpoint.header.record.history if checkpoint else ()
    validates = any(phase.validation is not None for phase in phases)
    with observing(observers, Run(folder.path if folder else None, history, validates)) as callback:
        first = _first_state(setup, phases, checkpoint)
        states = descend(first, phases, setup.spec.training, callback)
        if folder:
            last = _with_checkpoints(states, folder, setup, identity)
        else:
            last = deque(states, maxlen=1).pop()
    model = _model_of(last, setup, finished=True)
    if folder:
        folder.save_model(model)
    same_on_all_hosts(b".")  # the others wait here until it is saved
    return model


def _first_state(setup: Setup, phases: Sequence[Phase], checkpoint: Checkpoint | None) -> State:
    if checkpoint:
        return checkpoint.restore(setup.operator, phases)
    if setup.parent is not None:
        return State(Record(), setup.operator, setup.operator)
    started = time.monotonic()
    operator = _as_on_first_host(fit(setup.operator, setup.splits.examples, setup.splits.fitting))
    seconds = float(from_first_host(np.float32(time.monotonic() - started)))
    return State(Record(seconds=seconds), operator, operator)


def _with_checkpoints(
    states: Iterator[State], folder: RunFolder, setup: Setup, identity: dict[str, Any]
) -> State:
    """The last state. Checkpoints are saved on the way, and a model if the run is cut short."""
    state = next(states)  # a run that cannot take one step leaves the folder as it was
    try:
        folder.save_checkpoint(state, identity)
        for state in states:
            if folder.seconds_since_checkpoint > setup.spec.training.checkpoint_seconds:
                folder.save_checkpoint(state, identity)
    except (KeyboardInterrupt, BanachError):
        folder.save_checkpoint(state, identity)
        folder.save_model(_model_of(state, setup, finished=False))
        raise
    folder.save_checkpoint(state, identity)  # calibration takes a while, and may be interrupted
    return state


def _model_of(state: State, setup: Setup, *, finished: bool) -> Model:
    metadata = describe(
        state.best,
        setup.spec,
        setup.splits,
        history=state.record.history,
        seconds=state.record.seconds,
        finished=finished,
        parent=None if setup.parent is None else setup.parent.metadata,
    )
    return Model(state.best, metadata)


def _check_hosts_agree(identity: dict[str, Any], checkpoint: Checkpoint | None) -> None:
    place = checkpoint and (checkpoint.header.record.phase, checkpoint.header.record.step)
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
