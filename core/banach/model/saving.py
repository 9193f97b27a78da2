"""A saved model: a folder of JSON and safetensors that loads without its data."""

import json
import logging
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import equinox as eqx
import safetensors.numpy

from banach.components.registry import Registry, installed
from banach.data.functions import Functions
from banach.errors import BanachError
from banach.geometry.grids import Grid
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh, Sampling
from banach.io.storage import pack, write_atomically
from banach.model.building import outline
from banach.model.history import read_history
from banach.model.manifest import (
    FORMAT_VERSION,
    MANIFEST,
    SPEC,
    TRAINING_SET,
    WEIGHTS,
    Manifest,
    damaged,
    digest,
    plugins_of,
)
from banach.model.metadata import Metadata
from banach.model.model import Model
from banach.model.trust import Trust
from banach.operator.trees import arrays_by_path, filled
from banach.runtime.devices import running_on
from banach.spec.document import Document
from banach.spec.loading import checked

Folder = str | os.PathLike[str]

_TRUST = "trust."
_T = TypeVar("_T")
_log = logging.getLogger(__name__)


def save_model(model: Model, folder: Path) -> None:
    files = {
        SPEC: model.spec.model_dump_json(indent=2).encode(),
        WEIGHTS: pack(arrays_by_path(model.operator)),
        TRAINING_SET: pack(_training_set(model)),
    }
    sampling = model.operator.sampling
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        finished=model.metadata.finished,
        plugins=plugins_of(model.spec),
        types=[str(stage_type) for stage_type in model.spec.types],
        training_samples=sampling.count,
        training_seconds=round(model.metadata.training_seconds, 3),
        input_shape=sampling.input.shape,
        output_shape=sampling.output.shape,
        sha256={name: digest(content) for name, content in files.items()},
    )
    # The manifest goes last, and the checkpoint outlives it, so a crash here loses nothing.
    for name, content in {**files, MANIFEST: manifest.model_dump_json(indent=2).encode()}.items():
        write_atomically(folder / name, content)


def _training_set(model: Model) -> dict[str, Any]:
    arrays = {"mean_output": model.metadata.mean_output.values, "seen": model.metadata.seen}
    for side in ("input", "output"):
        if isinstance(mesh := getattr(model.operator.sampling, side), PointSet):
            arrays[f"{side}_points"] = mesh.coordinates
    return arrays | {_TRUST + name: array for name, array in model.metadata.trust.arrays.items()}


def load(
    folder: Folder, overrides: Iterable[str] = (), *, registry: Registry | None = None
) -> Model:
    folder, registry = Path(folder), registry or installed()
    manifest = Manifest.read(folder)
    manifest.check_plugins(registry, folder)
    overrides = list(overrides)
    for override in overrides:
        if override.strip().partition("=")[0].partition(".")[0] not in ("data", "hardware"):
            message = f"only data and hardware can be set on a trained model, found {override!r}"
            raise BanachError(message, hint="train again to change the rest", place="--set")
    # A model runs wherever it is opened, whatever trained it.
    portable = ["hardware.platform=auto", "hardware.devices=1", "hardware.memory_gib=null"]
    document = Document(json.loads(manifest.verified(folder, SPEC)), name=str(folder / SPEC))
    spec = checked(document, [*portable, *overrides], registry)
    weights = safetensors.numpy.load(manifest.verified(folder, WEIGHTS))
    training_set = safetensors.numpy.load(manifest.verified(folder, TRAINING_SET))

    def mesh(side: str) -> Mesh:
        domain, points = getattr(spec.problem, side).domain, training_set.get(f"{side}_points")
        return (
            Grid(domain, getattr(manifest, f"{side}_shape"))
            if points is None
            else PointSet.equally_weighted(domain, points, is_fixed=True)
        )

    sampling = Sampling(manifest.training_samples, mesh("input"), mesh("output"))
    with spec.locating(), running_on(spec.hardware):
        try:
            operator = filled(outline(spec, sampling), weights)
        except ValueError as error:
            raise damaged(folder, f"its weights do not fit its spec: {error}") from None
    if not manifest.finished:
        _log.warning("%s holds the best weights of a run that did not finish.", folder)
    mean_output = Functions(training_set["mean_output"], sampling.output)
    trust = {n.removeprefix(_TRUST): a for n, a in training_set.items() if n.startswith(_TRUST)}
    metadata = Metadata(
        spec,
        mean_output,
        training_set["seen"],
        Trust(trust, sampling.input),
        read_history(folder),
        manifest.training_seconds,
        manifest.finished,
    )
    return Model(operator, metadata)


def reloaded(module: _T, build: Callable[[], _T]) -> _T:
    """`module` as saving and loading would leave it: its arrays, in a module from `build`."""
    arrays = safetensors.numpy.load(pack(arrays_by_path(module)))
    loaded: _T = filled(eqx.filter_eval_shape(build), arrays)
    return loaded
