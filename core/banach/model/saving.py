"""Saves a model as a folder of JSON, CSV and safetensors files, with no pickle."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import equinox as eqx
import safetensors.numpy

from banach.errors import BanachError
from banach.io.storage import pack, write_atomically
from banach.model.building import outline
from banach.model.data_paths import relative_to
from banach.model.edits import structure_of
from banach.model.history import save_history
from banach.model.intervals import Uncalibrated
from banach.model.locking import locked
from banach.model.manifest import (
    CHECKPOINT,
    DERIVED,
    FILES,
    FORMAT_VERSION,
    MANIFEST,
    SPEC,
    TRAINING_SET,
    WEIGHTS,
    Manifest,
    digest,
    plugins_of,
)
from banach.model.metadata import Metadata
from banach.model.named_arrays import mesh_to_arrays, prefixed
from banach.model.replacing import current_file, replacing_files
from banach.model.trust import intervals_of
from banach.operator.operator import Operator
from banach.operator.trees import arrays_by_path, filled
from banach.runtime.devices import running_on
from banach.spec.files import check_not_read

Folder = str | os.PathLike[str]

_T = TypeVar("_T")


def save_model(operator: Operator, metadata: Metadata, folder: Path) -> None:
    """Replace any model in `folder` as a whole, and remove the files that were made from it.

    A crash leaves the old model or the new one. Other files, a checkpoint among them, stay.
    """
    metadata = replace(metadata, intervals=intervals_of(operator, metadata))
    files = _contents(operator, metadata, folder)
    with locked(folder), replacing_files(folder) as staging:
        for name, content in files.items():
            write_atomically(staging / name, content)
        save_history(metadata.history, staging)
        for name in DERIVED:
            (folder / name).unlink(missing_ok=True)


def save_checked(operator: Operator, metadata: Metadata, folder: Path, *, overwrite: bool) -> None:
    """`save_model` for a model from a user's hands. See `Model.save`."""
    _check_structure(operator, metadata)
    check_not_read([folder / name for name in (*FILES, *DERIVED)], metadata.spec)
    with locked(folder):
        taken = [name for name in (*FILES, *DERIVED) if current_file(folder, name).exists()]
        if taken and not overwrite:
            raise BanachError(
                f"already holds a model or a run ({', '.join(taken)})",
                hint="choose another folder, or replace it with overwrite=True",
                place=str(folder),
            )
        save_model(operator, metadata, folder)
        (folder / CHECKPOINT).unlink(missing_ok=True)


def reloaded(module: _T, build: Callable[[], _T]) -> _T:
    """`module` as saving and loading would leave it: its arrays, in a module from `build`."""
    arrays = safetensors.numpy.load(pack(arrays_by_path(module)))
    loaded: _T = filled(eqx.filter_eval_shape(build), arrays)
    return loaded


def _check_structure(operator: Operator, metadata: Metadata) -> None:
    """Loading builds the stages from the spec, and only their arrays come from the file."""
    with running_on(metadata.spec.hardware):
        expected = structure_of(outline(metadata.spec, operator.sampling))
    found = structure_of(operator)
    for path in expected | found:
        if expected.get(path) != found.get(path):
            raise BanachError(
                f"the model would not load as it is: its spec makes {path} "
                f"{expected.get(path, 'absent')}, found {found.get(path, 'nothing')}",
                hint="an edit may change the values of arrays only; for another structure, "
                "change the spec or write a plugin",
            )


def _contents(operator: Operator, metadata: Metadata, folder: Path) -> dict[str, bytes]:
    sampling, intervals = operator.sampling, metadata.intervals
    spec, data_files = relative_to(folder, metadata.spec)
    training_set: dict[str, Any] = {
        **metadata.to_arrays(),
        **prefixed("input_mesh", mesh_to_arrays(sampling.input)),
        **prefixed("output_mesh", mesh_to_arrays(sampling.output)),
    }
    if sampling.nodes is not None:
        training_set |= prefixed("nodes_mesh", mesh_to_arrays(sampling.nodes))
    files = {
        SPEC: spec.model_dump_json(indent=2).encode(),
        WEIGHTS: pack(arrays_by_path(operator)),
        TRAINING_SET: pack(training_set),
    }
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        finished=metadata.finished,
        plugins=plugins_of(metadata.spec),
        types=[str(stage_type) for stage_type in metadata.spec.types],
        training_samples=sampling.count,
        training_seconds=round(metadata.training_seconds, 3),
        input_shape=sampling.input.shape,
        output_shape=sampling.output.shape,
        sha256={name: digest(content) for name, content in files.items()},
        data_files=data_files,
        has_own_data=metadata.has_own_data,
        uncalibrated=intervals.reason if isinstance(intervals, Uncalibrated) else None,
    )
    return files | {MANIFEST: manifest.model_dump_json(indent=2).encode()}
