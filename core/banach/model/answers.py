"""Asks an operator's `Predictor`, and labels what it hands back."""

import logging
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from banach.errors import BanachError, suggest
from banach.geometry.grids import Floats
from banach.io.results import ResultLayout
from banach.model.inputs import Inputs
from banach.operator.answers import Answer, Paths, Question
from banach.operator.asking import ask_each
from banach.operator.operator import Operator, Predictor

MAX_TIMES = 1000
#: The most numbers that answers may hold, since they are all in memory.
MAX_NUMBERS = 2**28

_log = logging.getLogger(__name__)


def predictor_of(operator: Operator) -> Predictor:
    """The operator's predictor, or else an error that says why the request needs one."""
    if operator.predictor is None:
        raise BanachError(
            "expected a model that solves an equation, which alone has other times, further "
            "results and paths; this one gives only its output",
            hint="leave those out; a model of a time step takes a number of steps instead",
        )
    return operator.predictor


def uses_own_input(operator: Operator, inputs: Inputs) -> bool:
    """Whether no input was given, and the predictor has one of its own."""
    return not inputs.arrays and operator.predictor is not None and operator.predictor.has_own_input


def labelled_answers(
    operator: Operator,
    layout: ResultLayout,
    question: Question,
    half_widths: Floats | None,
    *,
    has_inputs: bool,
) -> xr.Dataset:
    """The outputs, with variables of the roles `extra` and `note` beside them.

    Args:
        operator: It must have a predictor.
        layout: The inputs, the query and their labels.
        question: If it has times, the result has an axis `time` after that of the samples.
        half_widths: The half-widths of the bounds, if any are wanted.
        has_inputs: If not, the layout's one input stands for the predictor's own.
    """
    predictor = predictor_of(operator)
    _check(question, predictor, layout)
    if question.times and half_widths is not None:
        message = "intervals hold at the model's own time only"
        raise BanachError(message, hint="leave them out; each answer has an error estimate")
    inputs = layout.inputs.functions if has_inputs else None
    by_sample = ask_each(
        operator,
        inputs,
        layout.query,
        lambda function, query: predictor.answer(operator, function, query, question),
    )
    _warn([answer for answers in by_sample for answer in answers])
    by_time = [
        _dataset(layout, answers, half_widths, operator.hardware.dtype)
        for answers in zip(*by_sample, strict=True)
    ]
    if not question.times:
        return by_time[0]
    time = _free_name("time", by_time[0])
    varying = [name for name, each in by_time[0].items() if each.attrs["role"] != "flag"]
    result = xr.concat(by_time, time, data_vars=varying, coords="minimal", compat="override")
    result = result.assign_coords({time: list(question.times)})
    return result.transpose(result.attrs.get("case_dimension"), time, ..., missing_dims="ignore")


def labelled_paths(operator: Operator, layout: ResultLayout, *, has_inputs: bool) -> xr.Dataset:
    """The paths from the query's points, with the axes (sample, path, step).

    There is no `sample` for one input without that axis, and no `path` if the inputs are points.
    """
    predictor = predictor_of(operator)
    inputs = layout.inputs.functions if has_inputs else None
    by_sample = ask_each(operator, inputs, layout.query, lambda *at: predictor.paths(operator, *at))
    _warn(by_sample)
    result = xr.Dataset(attrs={"case_dimension": "sample"})
    for name in by_sample[0].columns:
        stacked = np.stack([paths.columns[name] for paths in by_sample])
        result[name] = xr.Variable(("sample", "path", "step"), stacked, {"role": "prediction"})
    for name in by_sample[0].notes:
        notes = [paths.notes[name] for paths in by_sample]
        result[name] = xr.Variable("sample", notes, {"role": "note"})
    if layout.inputs.functions.cases is not None:
        result.coords["sample"] = layout.inputs.functions.cases
    if not layout.query.shape:
        result = result.isel(path=0)
    if not layout.inputs.has_samples:
        result = result.isel(sample=0, drop=True).drop_attrs(deep=False)
    return result


def add_note(result: xr.Dataset, name: str, notes: Any) -> None:
    """Give a result a variable with one number or text for each sample."""
    cases = result["unusual"]
    variable = xr.Variable(cases.dims, np.reshape(notes, cases.shape), {"role": "note"})
    result[_free_name(name, result)] = variable


def notes_in(result: xr.Dataset) -> dict[str, Any]:
    """Each note in one value for the whole result: the largest number, or the different texts."""
    notes: dict[str, Any] = {}
    for name, note in result.filter_by_attrs(role="note").items():
        if note.dtype.kind == "f":
            notes[str(name)] = float(note.max())
        else:
            notes[str(name)] = "; ".join(dict.fromkeys(map(str, note.values.flat)))
    return notes


def without_notes(result: xr.Dataset) -> xr.Dataset:
    """The result, with its notes moved into the attributes of its predictions."""
    notes = notes_in(result)
    result = result.drop_vars(notes)
    for prediction in result.filter_by_attrs(role="prediction"):
        result[prediction].attrs.update(notes)
    return result


def _check(question: Question, predictor: Predictor, layout: ResultLayout) -> None:
    for name in question.extras:
        if name not in predictor.extras:
            hint = suggest(name, predictor.extras, "further results of this model")
            raise BanachError(f"there is no further result {name!r}", hint=hint)
    times = question.times
    is_sound = all(map(math.isfinite, times)) and len(set(times)) == len(times) <= MAX_TIMES
    if not is_sound:
        raise BanachError(f"expected up to {MAX_TIMES} finite times that all differ")
    fields = 1 + len(question.extras) * max(1, layout.space.domain.dimension)
    numbers = math.prod(layout.shape) * max(1, len(times)) * fields
    if numbers > MAX_NUMBERS:
        raise BanachError(
            f"the answers would hold {numbers:,} numbers, past the limit of {MAX_NUMBERS:,}",
            hint="ask for fewer inputs, times or points in one call",
        )


def _dataset(
    layout: ResultLayout, answers: Sequence[Answer], half_widths: Floats | None, dtype: str
) -> xr.Dataset:
    """Every sample's answer at one time."""
    values = np.stack([answer.values for answer in answers], dtype=dtype)
    # A predictor vouches for each answer itself, so no input is flagged as unusual.
    unusual = np.zeros(len(answers), bool)
    result = layout.dataset(layout.arranged(values), unusual, half_widths).compute()
    first = next(iter(result.values()))
    axes = {
        dim: size
        for dim, size in first.sizes.items()
        if dim != result.attrs.get("channel_dimension")
    }
    for name in answers[0].extras:
        extra = np.stack([answer.extras[name] for answer in answers])
        arranged = layout.arranged(np.broadcast_to(extra[:, None], values.shape))[..., 0]
        variable = xr.Variable(
            tuple(axes), arranged.reshape(tuple(axes.values())), {"role": "extra"}
        )
        result[_free_name(name, result)] = variable
    for name in answers[0].notes:
        add_note(result, name, [answer.notes[name] for answer in answers])
    return result


def _free_name(name: str, result: xr.Dataset) -> str:
    while name in result.variables or name in result.dims:
        name += "_"
    return name


def _warn(answers: Sequence[Answer | Paths]) -> None:
    warnings = [answer.warning for answer in answers if answer.warning]
    if len(warnings) > 1:
        _log.warning("%d of the answers have a warning. The last: %s", len(warnings), warnings[-1])
    elif warnings:
        _log.warning("%s", warnings[0])
