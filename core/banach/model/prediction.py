"""Predicts the outputs for a user's inputs, a chunk of samples at a time."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, final

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from banach.data.functions import Functions
from banach.errors import BanachError, BlowUpError
from banach.geometry.grids import Floats, Shape
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh
from banach.io.cases import matching
from banach.io.lazy import lazy_array
from banach.io.mesh_results import write_on_meshes
from banach.io.mesh_series import write_mesh_series
from banach.io.points import LabelledPoints
from banach.io.python_results import like
from banach.io.results import ResultLayout
from banach.io.shapes import read_shapes
from banach.io.storage import naming_failures
from banach.io.writing import write_result
from banach.model.answers import (
    add_note,
    labelled_answers,
    labelled_paths,
    uses_own_input,
    without_notes,
)
from banach.model.evidence import Evidence, evidence_for
from banach.model.inputs import Inputs
from banach.model.metadata import Metadata
from banach.model.rolling_out import GuardedRollout
from banach.model.starts import read_start
from banach.model.trust import half_widths_at
from banach.operator.answers import Question
from banach.operator.applying import in_chunks
from banach.operator.operator import Operator
from banach.operator.queries import query_for
from banach.spaces.types import Field

_log = logging.getLogger(__name__)


@final
@dataclass(frozen=True)
class Request:
    """What is asked for. `Model.predict` describes each."""

    resolution: Shape | None = None
    points: LabelledPoints | None = None
    steps: int | None = None
    interval: float | None = None
    question: Question = field(default_factory=Question)
    paths: bool = False
    refine: bool = False
    with_residuals: bool = False


@final
@dataclass(frozen=True)
class Prediction:
    """A checked request, whose outputs are computed when they are returned or written.

    Attributes:
        operator: The operator.
        inputs: The aligned inputs.
        layout: The axes and labels of the result.
        unusual: For each input, whether it is unlike the training inputs.
        half_widths: For each channel, the half-width of the band, if one was asked for.
        answers: The whole result, if the operator's predictor gave it.
        rollout: With steps, what computes them.
        evidence: The residuals in the spec's equations, and any refined outputs.
    """

    operator: Operator
    inputs: Functions
    layout: ResultLayout
    unusual: NDArray[np.bool_]
    half_widths: Floats | None
    answers: xr.Dataset | None = None
    rollout: GuardedRollout | None = None
    evidence: Evidence | None = None

    @classmethod
    def plan(cls, operator: Operator, metadata: Metadata, inputs: Inputs, request: Request) -> Self:
        """Read and check the inputs, and refuse what the model cannot vouch for."""
        has_inputs = not uses_own_input(operator, inputs) or request.steps is not None
        if not has_inputs:
            # Only its mesh is used, to lay out the result.
            inputs = Inputs.of(metadata.spec, np.zeros(operator.sampling.input.shape))
        start = read_start(operator, metadata.spec, inputs, request.steps)
        aligned, space = start.aligned, metadata.spec.problem.output
        functions, points = aligned.functions, None
        if request.points:
            points = _asked_points(request.points, space, functions)
        query = query_for(operator, functions.mesh, request.resolution, points)
        if request.steps is not None and (
            request.steps < 1 or points or query.shape != functions.mesh.shape
        ):
            raise BanachError(
                "a rollout takes one or more steps, and answers on its input's mesh",
                hint="leave out the steps, or the resolution and points",
            )
        rollout = None
        if request.steps is not None:
            query = functions.mesh
            rollout = GuardedRollout(operator, metadata, start.runs, request.steps)
        half_widths = None
        if request.interval is not None:
            half_widths = half_widths_at(
                operator, metadata, request.interval, functions.mesh, query, request.steps
            )
        trained, clock = operator.sampling.output, (request.steps, start.intervals, start.times)
        layout = ResultLayout(aligned, space, query, trained, *clock)
        evidence = _evidence(operator, metadata, functions, query, request)
        answers = _answers(operator, layout, request, half_widths, has_inputs=has_inputs)
        if answers is not None:
            unusual = np.zeros(len(functions), bool)
            return cls(operator, functions, layout, unusual, half_widths, answers)
        unusual = metadata.trust.is_unusual(functions)
        return cls(operator, functions, layout, unusual, half_widths, None, rollout, evidence)

    @property
    def blow_up(self) -> BlowUpError | None:
        """Once the result has been computed, why a rollout ended before its last step."""
        return self.rollout and self.rollout.blow_up

    def result(self) -> xr.Dataset:
        """The labelled outputs, with their bounds and flags, in memory."""
        if self.answers is not None:
            return self.answers
        values = np.empty(self.layout.shape, self.operator.hardware.dtype)
        for index, chunk in self._chunks():
            values[index] = chunk
        return self._labelled(values).compute()

    def write(self, path: Path) -> list[Path]:
        """Save the result in the format of the path's suffix. It may be larger than memory."""
        with self._on_disk(path) as result:
            return write_result(path, result)

    def write_meshes(self, folder: Path) -> list[Path]:
        """Write each input's mesh file again, in `folder`, with the predicted fields added."""
        with self._on_disk(folder) as result:
            write = write_on_meshes if self.rollout is None else write_mesh_series
            return write(result, self.layout, folder)

    @contextmanager
    def _on_disk(self, target: Path) -> Iterator[xr.Dataset]:
        """The result, with its values in a temporary file beside where they will be written."""
        if self.answers is not None:
            yield self.answers
            return
        shape, dtype = self.layout.shape, self.operator.hardware.dtype
        with naming_failures(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=".banach-", dir=target.parent) as folder:
                raw = Path(folder, "values")
                with raw.open("wb") as file:
                    for index, chunk in self._chunks():
                        first = [part.start for part in index] + [0] * (len(shape) - len(index))
                        file.seek(np.dtype(dtype).itemsize * np.ravel_multi_index(first, shape))
                        file.write(chunk.astype(dtype).tobytes())
                    file.truncate(np.dtype(dtype).itemsize * math.prod(shape))

                def read(index: tuple[slice, ...]) -> Floats:
                    return np.array(np.memmap(raw, dtype, "r", shape=shape)[index])

                yield self._labelled(lazy_array(shape, dtype, read))

    def _labelled(self, values: Any) -> xr.Dataset:
        result = self.layout.dataset(values, self.unusual, self.half_widths)
        if self.evidence is not None:
            add_note(result, "residual", self.evidence.residuals)
        if self.rollout is None or self.rollout.blow_up is None:
            return result
        if self.rollout.steps == 0:
            raise self.rollout.blow_up
        return result.isel({self.layout.time_dimension: slice(self.rollout.steps)})

    def _chunks(self) -> Iterator[tuple[tuple[slice, ...], Floats]]:
        """Unbroken parts of the result, each with its place. NaN is where no value can be given."""
        query = self.layout.query
        if self.rollout is not None:
            for run, steps, states in self.rollout.blocks():
                yield (slice(run, run + 1), steps), self.layout.arranged(states[None])
            return
        chunks = in_chunks(self.operator, self.inputs, query)
        if self.evidence is not None and self.evidence.refined is not None:
            chunks = iter([(slice(0, len(self.inputs)), self.evidence.refined)])
        for span, outputs in chunks:
            _check_finite(outputs, span.start)
            missing = _missing(self.operator, self.inputs[span], query.select(span))
            yield (span,), self.layout.arranged(np.where(missing, np.nan, outputs))


def predict(
    operator: Operator, metadata: Metadata, data: Any, inputs: Inputs, request: Request
) -> Any:
    """The outputs for some Python `data`, as the same kind of object: NumPy, xarray or pandas."""
    prediction = Prediction.plan(operator, metadata, inputs, request)
    if prediction.unusual.any():
        unusual = np.flatnonzero(prediction.unusual)[:20].tolist()
        _log.warning("Unlike the training inputs: samples %s.", unusual)
    result = like(data, without_notes(prediction.result()))
    if prediction.blow_up is not None:
        prediction.blow_up.result = result
        prediction.blow_up.message += ". The error's `result` holds the steps before it"
        raise prediction.blow_up
    return result


def _answers(
    operator: Operator,
    layout: ResultLayout,
    request: Request,
    half_widths: Floats | None,
    *,
    has_inputs: bool,
) -> xr.Dataset | None:
    """The result, if it is for the operator's predictor to give."""
    has_question = request.question != Question()
    if request.steps is not None and (has_question or request.paths):
        raise BanachError("a rollout has no other times, further results or paths")
    if request.paths:
        if has_question or half_widths is not None:
            raise BanachError("paths have no other times, further results or intervals")
        return labelled_paths(operator, layout, has_inputs=has_inputs)
    if has_question or (operator.predictor is not None and request.steps is None):
        return labelled_answers(
            operator, layout, request.question, half_widths, has_inputs=has_inputs
        )
    return None


def _evidence(
    operator: Operator, metadata: Metadata, inputs: Functions, query: Mesh, request: Request
) -> Evidence | None:
    if not request.refine:
        is_wanted = request.with_residuals and request.steps is None
        return evidence_for(operator, metadata.spec, inputs) if is_wanted else None
    if request.points or request.steps is not None or request.interval is not None:
        raise BanachError(
            "refining needs the whole output on its mesh, and moves it out of its intervals",
            hint="leave out the points, the steps and the interval",
        )
    return Evidence.by_refining(operator, metadata.spec, inputs, query)


def _asked_points(points: LabelledPoints, space: Field, inputs: Functions) -> PointSet:
    """Where to answer: at the same points for all inputs, or at each one's own."""
    labels = space.labels and space.labels.model_copy(update={"sizes": None})
    shapes = read_shapes(replace(points, weights="equal"), replace(space, labels=labels))
    if shapes.cases is not None and inputs.cases is not None:
        shapes = shapes.reordered(
            matching(inputs.cases.tolist(), shapes.cases, ("the inputs", "the points"))
        )
    if not shapes.is_shared and len(shapes.each) != len(inputs):
        raise BanachError(f"found points for {len(shapes.each)} samples, and {len(inputs)} inputs")
    return shapes.point_set(space)


def _check_finite(outputs: Floats, first: int) -> None:
    (broken,) = np.nonzero(~np.isfinite(outputs).reshape(len(outputs), -1).all(axis=1))
    if len(broken):
        raise BanachError(
            f"the prediction for sample {first + broken[0]} is not finite",
            hint="check that the input has the units of the training data",
        )


def _missing(operator: Operator, inputs: Functions, query: Mesh) -> Any:
    """Where there is no output: at padding, and where a masked input has no value."""
    if isinstance(query, PointSet) and query.per_sample:
        return ~query.mask[:, None]
    domain = inputs.mesh.domain
    if not (operator.output.masked and inputs.masked and query.domain.same_box(domain)):
        return False
    there = inputs.loaded().on(replace(query, domain=domain))
    return np.isnan(there.values).any(axis=1, keepdims=True)
