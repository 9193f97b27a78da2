"""Brings the files of a model of format 1 to the present format, in memory."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from banach.components.registry import Registry
from banach.components.stages import STAGES, Stage
from banach.geometry.grids import Grid
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh
from banach.model.intervals import Intervals, OwnPoints
from banach.model.manifest import Manifest
from banach.model.named_arrays import mesh_to_arrays, prefixed, section
from banach.spaces.types import Field
from banach.spec.model import Spec
from banach.spec.step import Step


def migrated_spec(settings: Mapping[str, Any], registry: Registry) -> dict[str, Any]:
    """Format 1 read its arrays by position, and gave all scattered points the same weight."""
    spaces = {side: settings[side] | {"match": "position"} for side in ("input", "output")}
    stages = {role: _migrated_stage(role, settings[role], registry) for role in STAGES}
    return {**settings, **spaces, **stages, "data": _equally_weighted(settings["data"])}


def _migrated_stage(role: str, settings: Mapping[str, Any], registry: Registry) -> dict[str, Any]:
    stage = registry.kinds(role)[settings["kind"]]
    assert issubclass(stage, Stage)
    return stage.from_format_1(settings)


def _equally_weighted(settings: Any) -> Any:
    if isinstance(settings, list):
        return [_equally_weighted(item) for item in settings]
    if not isinstance(settings, dict):
        return settings
    if "file" in settings and isinstance(settings.get("points"), dict):
        return settings | {"points": settings["points"] | {"weights": "equal"}}
    return {key: _equally_weighted(value) for key, value in settings.items()}


def with_plain_step(spec: Spec) -> Spec:
    """Before specs had a `step` section, the stages gave the next state itself."""
    if spec.problem.stepping is None:
        return spec
    return spec.model_copy(update={"step": Step(increment=False)})


def migrated_manifest(manifest: Manifest, spec: Spec) -> Manifest:
    """Format 1 took the steps of a trajectory for independent samples, so its bands were false."""
    if spec.problem.stepping is None:
        return manifest
    reason = "an earlier release calibrated it as if a trajectory's steps were independent"
    return manifest.model_copy(update={"uncalibrated": reason})


def migrated_arrays(old: Mapping[str, Any], manifest: Manifest, spec: Spec) -> dict[str, Any]:
    """The arrays that describe the training set, under their present names."""
    problem = spec.problem
    input_mesh = _mesh(problem.input, manifest.input_shape, old.get("input_points"))
    output_mesh = _mesh(problem.output, manifest.output_shape, old.get("output_points"))
    trust = section("trust", old)
    scores, scales = trust.pop("scores"), trust.pop("scales")
    intervals = Intervals(
        levels=np.arange(1, len(scores) + 1) / (len(scores) + 1),
        half_widths=np.outer(scores, scales),
        groups=len(scores),
        input=_support(problem.input, input_mesh, are_the_inputs=False),
        output=_support(problem.output, output_mesh, are_the_inputs=problem.input.form == "points"),
        operator_digest="",
    )
    return {
        "mean_output": old["mean_output"],
        "output_scales": scales,
        "seen.0.fingerprints": old["seen"],
        **prefixed("input_mesh", mesh_to_arrays(input_mesh)),
        **prefixed("output_mesh", mesh_to_arrays(output_mesh)),
        **prefixed("mean_output_mesh", mesh_to_arrays(output_mesh)),
        **prefixed("trust", trust),
        **prefixed("trust_mesh", mesh_to_arrays(input_mesh)),
        **prefixed("intervals", intervals.to_arrays()),
    }


def _mesh(space: Field, shape: tuple[int, ...], points: Any) -> Mesh:
    if points is None:
        return Grid(space.domain, shape)
    return PointSet.equally_weighted(space.domain, points, is_fixed=True)


def _support(space: Field, mesh: Mesh, *, are_the_inputs: bool) -> Mesh | OwnPoints:
    if space.layout == "grid" or isinstance(mesh, PointSet):
        return mesh
    # Of clouds for each sample, all that was saved is a grid of about as many points.
    side, dimension = mesh.shape[0], len(mesh.shape)
    fewest, most = int((side - 0.5) ** dimension), int((side + 0.5) ** dimension)
    return OwnPoints(fewest, most, are_the_inputs)
