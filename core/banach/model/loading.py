"""Opens a saved model. That needs none of its data, and changes no global setting."""

import json
import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import safetensors.numpy

from banach.components.registry import Registry
from banach.data.functions import Functions
from banach.errors import BanachError
from banach.geometry.grids import Grid
from banach.geometry.sampled import Sampling
from banach.model.building import outline, resolved
from banach.model.data_paths import with_fallbacks
from banach.model.edits import digest_of
from banach.model.history import read_history
from banach.model.intervals import Intervals, Uncalibrated
from banach.model.manifest import HISTORY, SPEC, TRAINING_SET, WEIGHTS, Manifest, damaged
from banach.model.metadata import Metadata
from banach.model.migration import (
    migrated_arrays,
    migrated_manifest,
    migrated_spec,
    with_plain_step,
)
from banach.model.named_arrays import mesh_from_arrays, section
from banach.model.novelty import Trust
from banach.model.replacing import current_file
from banach.model.seen import Seen
from banach.operator.operator import Operator
from banach.operator.trees import filled
from banach.runtime.devices import running_on
from banach.spec.document import Document
from banach.spec.loading import checked
from banach.spec.model import Spec

#: A model runs wherever it is opened, whatever trained it.
_PORTABLE = ("hardware.platform=auto", "hardware.devices=1", "hardware.memory_gib=null")

_log = logging.getLogger(__name__)


def read_model(
    folder: Path, overrides: Iterable[str], registry: Registry
) -> tuple[Operator, Metadata]:
    """The two parts of the model in `folder`. See `banach.load`."""
    manifest = Manifest.read(folder)
    manifest.check_plugins(registry, folder)
    overrides = list(overrides)
    changes_data = "data" in _sections(overrides)

    settings = json.loads(manifest.verified(folder, SPEC))
    arrays = safetensors.numpy.load(manifest.verified(folder, TRAINING_SET))
    if manifest.format_version == 1:
        settings = migrated_spec(settings, registry)
    saved = checked(Document(settings, str(folder / SPEC), folder), _PORTABLE, registry)
    if manifest.format_version == 1:
        manifest = migrated_manifest(manifest, saved)
        arrays = migrated_arrays(arrays, manifest, saved)
    if "step" not in settings:
        saved = with_plain_step(saved)
    sampling = _sampling(manifest, arrays, saved)
    saved = resolved(with_fallbacks(saved, manifest.data_files), sampling)

    spec = saved
    if overrides:
        document = Document(saved.model_dump(mode="json"), str(folder / SPEC))
        spec = checked(document, overrides, registry)
    if spec.problem.input != saved.problem.input and saved.problem.stepping:
        raise BanachError(
            f"the model reads {saved.problem.input}, and these data give {spec.problem.input}",
            hint="keep its history, and give as many parameters, static fields and forcings",
            place="--set",
        )
    # Other data do not make another operator, so it is built for the data that it was saved with.
    built_from = saved.model_copy(update={"hardware": spec.hardware})
    if any(stage.reads_source for stage in (spec.encoder, spec.approximator, spec.decoder)):
        built_from = spec  # unless it solves the equation that `data` states
    weights = safetensors.numpy.load(manifest.verified(folder, WEIGHTS))
    with spec.locating(), running_on(spec.hardware):
        try:
            operator = filled(outline(built_from, sampling), weights)
        except ValueError as error:
            raise damaged(folder, f"its weights do not fit its spec: {error}") from None

    if not manifest.finished:
        _log.warning("%s holds the best weights of a run that did not finish.", folder)
    metadata = _metadata(folder, manifest, arrays, spec, operator)
    if changes_data:
        metadata = replace(metadata, has_own_data=False)
    if built_from is spec and spec.data != saved.data:
        reason = "it was calibrated for the equation and the data that it was saved with"
        metadata = replace(metadata, intervals=Uncalibrated(reason))
    if (saved.hardware.dtype, spec.hardware.dtype) == ("float64", "float32"):
        metadata = replace(metadata, intervals=Uncalibrated("it was calibrated in float64"))
    return operator, metadata


def _sections(overrides: Iterable[str]) -> set[str]:
    """The sections of the spec that overrides change. Only two may be changed."""
    sections = set()
    for override in overrides:
        name = override.partition("=")[0].strip().partition(".")[0]
        if name not in ("data", "hardware"):
            message = f"only data and hardware can be set on a trained model, found {override!r}"
            raise BanachError(message, hint="train again to change the rest", place="--set")
        sections.add(name)
    return sections


def _sampling(manifest: Manifest, arrays: Mapping[str, Any], spec: Spec) -> Sampling:
    inputs = section("input_mesh", arrays) | {"shape": manifest.input_shape}
    outputs = section("output_mesh", arrays) | {"shape": manifest.output_shape}
    stored_nodes = section("nodes_mesh", arrays)
    nodes = mesh_from_arrays(stored_nodes, spec.problem.input.domain) if stored_nodes else None
    assert not isinstance(nodes, Grid)
    return Sampling(
        manifest.training_samples,
        mesh_from_arrays(inputs, spec.problem.input.domain),
        mesh_from_arrays(outputs, spec.problem.output.domain),
        nodes,
    )


def _metadata(
    folder: Path, manifest: Manifest, arrays: Mapping[str, Any], spec: Spec, operator: Operator
) -> Metadata:
    domains = operator.input.domain, operator.output.domain
    intervals: Intervals | Uncalibrated
    if manifest.uncalibrated is None:
        intervals = Intervals.from_arrays(
            section("intervals", arrays), domains, digest_of(operator)
        )
    else:
        intervals = Uncalibrated(manifest.uncalibrated)
    input_mesh = mesh_from_arrays(section("trust_mesh", arrays), operator.input.domain)
    output_mesh = mesh_from_arrays(section("mean_output_mesh", arrays), operator.output.domain)
    return Metadata(
        spec=spec,
        mean_output=Functions(arrays["mean_output"], output_mesh),
        output_scales=arrays["output_scales"],
        seen=Seen.from_arrays(section("seen", arrays)),
        trust=Trust(section("trust", arrays), input_mesh),
        intervals=intervals,
        history=read_history(current_file(folder, HISTORY).parent),
        training_seconds=manifest.training_seconds,
        finished=manifest.finished,
        has_own_data=manifest.has_own_data,
    )
