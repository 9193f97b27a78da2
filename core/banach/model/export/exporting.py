"""Exports an operator for other runtimes, and proves each export before it is kept."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, final

import equinox as eqx
import jax
import numpy as np

from banach.components.stages import STAGES
from banach.data.functions import Functions
from banach.errors import BanachError, suggest
from banach.geometry.grids import Floats, Grid, Shape
from banach.geometry.sampled import Sampled
from banach.io.storage import write_atomically
from banach.model.calling import call
from banach.model.export.agreement import differences
from banach.model.export.any_points import call_on_points, leading_columns, packed, takes_any_points
from banach.model.export.formats import FORMATS, Function, any_number_of, first_line
from banach.model.export.rollouts import ExportedRollout
from banach.model.metadata import Metadata
from banach.model.titles import channel_names, channel_units
from banach.operator.operator import Operator
from banach.operator.queries import query_for
from banach.runtime.devices import running_on
from banach.spaces.layouts import spatial_axes
from banach.spaces.stepping import Stepping
from banach.spaces.types import Field
from banach.spec.files import check_not_read


@final
@dataclass(frozen=True)
class Export:
    """A file that runs a model on a batch of any size, in physical units.

    Shapes and axes are those of one sample: the batch's axis comes before them.

    Attributes:
        file: Where it was written.
        input_type: The element type that it takes, such as `float32`.
        input_shape: The shape of one input. None stands for any number of points.
        input_axes: What each of its axes is.
        input_channels: The names of the input's channels, in order.
        input_units: Their units, or "" where the training data declared none.
        output_type: The element type that it gives.
        output_shape: The shape of one output.
        output_axes: What each of its axes is.
        output_channels: The names of the output's channels, in order.
        output_units: Their units.
        difference: The largest over fields of ‖export − model‖ / ‖model − its mean‖.
    """

    file: str
    input_type: str
    input_shape: tuple[int | None, ...]
    input_axes: tuple[str, ...]
    input_channels: list[str]
    input_units: list[str]
    output_type: str
    output_shape: tuple[int | None, ...]
    output_axes: tuple[str, ...]
    output_channels: list[str]
    output_units: list[str]
    difference: float


def export_operator(
    operator: Operator,
    metadata: Metadata,
    folder: Path,
    *,
    formats: Iterable[str] | str | None = None,
    resolution: Shape | None = None,
    input_type: str | None = None,
    steps: int | None = None,
) -> dict[str, Export]:
    """Write a file in each format, once it has been loaded again and compared with the model.

    The arguments and the result are those of `Model.export`.
    """
    files = export_files(folder, formats, steps)
    if input_type not in (None, "float32", "float64"):
        raise BanachError(
            f"expected float32 or float64, found {input_type!r}", place="--input-type"
        )
    check_not_read(files.values(), metadata.spec)
    inputs = _typical_inputs(operator, metadata, resolution)
    exports, is_free = {}, takes_any_points(operator)
    free = "samples, points" if is_free else "samples"
    with running_on(operator.hardware):
        batch, expected = _example(operator, inputs, input_type)
        function: Function = partial(_call, operator)
        rollout = None
        if steps is not None:
            stepping = metadata.spec.problem.stepping or Stepping()
            rollout = ExportedRollout(operator, stepping, steps, inputs.mesh)
            batch, function = rollout.extended(batch), rollout.states
        for name, file in files.items():
            try:
                content, loaded = FORMATS[name].convert(
                    jax.vmap(function), any_number_of(batch, free)
                )
                found = _run_twice(loaded, batch, operator)
            except BanachError:
                raise
            except Exception as error:  # converters raise errors of every kind
                FORMATS[name].check_works(name)
                raise _blamed(operator, metadata, name, inputs, error) from None
            if rollout is not None:
                expected = np.asarray(jax.jit(jax.vmap(rollout.step_by_step))(batch, found))
            difference = _checked_difference(name, found, expected, operator.output)
            write_atomically(file, content)
            layout = _layout("input", batch, operator.input) | _layout(
                "output", found if rollout is None else found[:, 0], operator.output
            )
            if is_free:
                layout |= _free_layout(layout, operator)
            if rollout is not None:
                layout |= _rollout_layout(layout, rollout)
            exports[name] = Export(file=str(file), **layout, difference=difference)
    return exports


def export_files(
    folder: Path, formats: Iterable[str] | str | None, steps: int | None = None
) -> dict[str, Path]:
    """The file in `folder` for each of some formats, or for each that there is."""
    if formats is None:
        formats = FORMATS
    files, stem = {}, "model" if steps is None else "rollout"
    for name in [formats] if isinstance(formats, str) else formats:
        if name not in FORMATS:
            raise BanachError(f"unknown format {name!r}", hint=suggest(name, FORMATS, "formats"))
        files[name] = folder / f"{stem}{FORMATS[name].suffix}"
    return files


def _typical_inputs(operator: Operator, metadata: Metadata, resolution: Shape | None) -> Functions:
    space, mesh = operator.input, operator.sampling.input
    if space.masked:
        message = "inputs with missing values cannot be exported"
        raise BanachError(message, hint="use `banach predict`, or the Python API")
    if resolution is not None:
        if space.form != "grid":
            raise BanachError(f"{space} has no other resolution", place="--resolution")
        mesh = Grid.of(space.domain, resolution)
    return metadata.trust.typical_inputs().on(mesh)


def _example(
    operator: Operator, inputs: Functions, input_type: str | None
) -> tuple[Floats, Floats]:
    """A batch in the type that the export takes, and the model's outputs for it."""
    if takes_any_points(operator):
        values = packed(inputs)
    elif operator.input.channels > 1:
        values = np.moveaxis(inputs.values, 1, -1)
    else:
        values = inputs.values[:, 0]
    precision = operator.hardware.dtype

    def outputs(batch: Floats) -> Floats:
        return np.asarray(_call_on_batch(operator, batch.astype(precision)))

    expected = outputs(values)
    if not np.isfinite(expected).all():
        raise BanachError("the model's predictions are not finite", hint="train it again")
    if input_type == "float64":
        if precision != "float64":
            hint = "leave it out, or add --set hardware.precision=float64"
            raise BanachError("a float32 model takes float32", hint=hint, place="--input-type")
        return values.astype(np.float64), expected
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    if precision == "float32":
        return single, expected
    # Most runtimes' examples feed float32, so that is taken wherever it changes no answer.
    rounded = outputs(single)
    changes = differences(rounded, expected, operator.output)
    if input_type == "float32" or all(change.passes for change in changes):
        return single, rounded
    return values.astype(np.float64), expected


@eqx.filter_jit
def _call_on_batch(operator: Operator, batch: Floats) -> Any:
    return jax.vmap(partial(_call, operator))(batch)


def _call(operator: Operator, sample: Any) -> Any:
    return (
        call_on_points(operator, sample) if takes_any_points(operator) else call(operator, sample)
    )


def _run_twice(loaded: Function, batch: Floats, operator: Operator) -> Floats:
    """An export's outputs, from batches of two sizes, which show that the sizes are free."""
    first, rest = loaded(batch[:1]), batch[1:]
    if takes_any_points(operator):
        padding = rest[:, :3].copy()
        padding[..., operator.input.domain.dimension] = 0
        rest = np.concatenate([rest, padding], axis=1)
    return np.concatenate([first, loaded(rest)[:, *map(slice, first.shape[1:])]])


def _free_layout(layout: dict[str, Any], operator: Operator) -> dict[str, Any]:
    """What differs in the fields of an `Export` that takes any number of points."""
    leading = leading_columns(operator.input)
    changes = {
        "input_shape": (None, *layout["input_shape"][1:]),
        "input_channels": leading + layout["input_channels"],
        "input_units": [""] * len(leading) + layout["input_units"],
    }
    if operator.output.layout == "points" and isinstance(operator.sampling.output, Grid):
        changes["output_shape"] = (None, *layout["output_shape"][1:])
    return changes


def _rollout_layout(layout: dict[str, Any], rollout: ExportedRollout) -> dict[str, Any]:
    """What differs in the fields of an `Export` of a rollout."""
    names, units = rollout.later_channels()
    return {
        "input_channels": layout["input_channels"] + names,
        "input_units": layout["input_units"] + units,
        "output_shape": (rollout.steps, *layout["output_shape"]),
        "output_axes": ("step", *layout["output_axes"]),
    }


def _checked_difference(name: str, found: Floats, expected: Floats, space: Field) -> float:
    by_field = differences(found, expected, space)
    for difference in by_field:
        if not difference.passes:
            raise BanachError(
                f"the {name} export differs from the model in {difference.field} by "
                f"{difference.share:.2g} of its variation, so it was not kept",
                hint="a model that amplifies rounding may pass with "
                "--set hardware.precision=float64",
            )
    return max(difference.share for difference in by_field)


def _layout(side: str, batch: Floats, space: Field) -> dict[str, Any]:
    """The fields of an `Export` that describe its input or its output."""
    return {
        f"{side}_type": batch.dtype.name,
        f"{side}_shape": batch.shape[1:],
        f"{side}_axes": (*spatial_axes(space), "channel")[: batch.ndim - 1],
        f"{side}_channels": channel_names(space),
        f"{side}_units": channel_units(space),
    }


def _blamed(
    operator: Operator, metadata: Metadata, name: str, inputs: Functions, error: Exception
) -> BanachError:
    """Convert the stages one by one, to name the first that fails."""
    query = query_for(operator, inputs.mesh)
    stages: dict[str, Function] = {
        "encoder": operator.encoder,
        "approximator": operator.approximator,
        "decoder": lambda latent: operator.decoder(latent, query),
    }
    value: Any = jax.tree.map(lambda values: values[0], inputs[:1].batch())
    culprit = "operator"
    for role in STAGES:
        batch = np.asarray(_array_of(value))[None]
        try:
            function = jax.vmap(partial(_on_arrays, stages[role], value))
            _, loaded = FORMATS[name].convert(function, any_number_of(batch))
            loaded(batch)
        except Exception as failure:
            culprit, error = f"{role} '{getattr(metadata.spec, role).kind}'", failure
            break
        value = stages[role](value)
    return BanachError(
        f"{name} cannot express the {culprit} ({first_line(error)})",
        hint="try the other format, or another stage",
    )


def _on_arrays(stage: Function, like: Any, values: Any) -> Any:
    """A stage as a function from one array to another. `like` is an input that it takes."""
    return _array_of(stage(like.with_values(values) if isinstance(like, Sampled) else values))


def _array_of(value: Any) -> Any:
    return value.values if isinstance(value, Sampled) else value
