"""Checks that the sections of a spec fit together, inferring types through the stages."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NoReturn, final

from pydantic import ValidationError

from banach.components.learning import Objective
from banach.components.registry import Registry
from banach.components.sources import Problem, Source
from banach.components.stages import STAGES, Approximator, Decoder, Encoder, Signature
from banach.errors import BanachError, under_key
from banach.physics.posedness import check_posed
from banach.spaces.types import Field

_FORMS = {"grid": "a field on a grid", "points": "a scattered field", "scalars": "scalars"}


@final
class _UnknownSource(Source):
    """Stands for an unreadable `data` section, which should not hide the stages' errors."""

    kind = "unknown"

    def training_pairs(self, problem: Problem) -> NoReturn:
        raise NotImplementedError

    def test_pairs(self, problem: Problem, resolution: tuple[int, ...] | None) -> NoReturn:
        raise NotImplementedError


def type_errors(sections: Mapping[str, Any], registry: Registry) -> list[BanachError]:
    """Check the sections of a spec against each other, and return every error found.

    Args:
        sections: The validated sections, by name. A check that needs an absent one is skipped.
        registry: Where to look for stages that would fit, for the hints.
    """
    errors: list[BanachError] = []

    @contextmanager
    def collecting(*key: str | int) -> Iterator[None]:
        try:
            with under_key(*key):
                yield
        except BanachError as error:
            errors.append(error)

    if "input" not in sections or "output" not in sections:
        return errors
    source = sections.get("data") or _UnknownSource()
    problem = Problem.of(sections["input"].type, sections["output"].type, source)
    with collecting():
        problem = problem.with_physics(sections.get("physics"))
        if problem.physics and "data" in sections:
            check_posed(problem.physics, problem.input, problem.output)
    if errors:
        return errors  # the source and the objective would only add that they lack the physics
    if "data" in sections:
        errors += _feature_errors(problem)
    with collecting("data"):
        problem.source.check(problem)
    for index, symmetry in enumerate(problem.source.symmetries):
        with collecting("data", "symmetries", index):
            symmetry.check(problem)
    if sections.get("step") and "data" in sections:
        with collecting("step"):
            sections["step"].check(problem)
    stages = {role: sections[role] for role in STAGES if role in sections}
    if "encoder" in stages:
        with collecting():
            _check_stages(problem, stages, registry)
    if problem.physics and problem.physics.equations and "decoder" in stages:
        with collecting():
            sections["physics"].derivatives_for(problem, stages["decoder"], registry)
    if "training" in sections:
        with collecting("training", "loss"):
            sections["training"].loss.check(problem)
            sections["training"].loss.shares(problem.output)
    if "training" in sections and "data" in sections and "approximator" in stages:
        with collecting("training", "objective"):
            sections["training"].objective.check(problem, stages["approximator"])
            _check_has_pairs(problem, sections["training"].objective)
    return errors


def _check_has_pairs(problem: Problem, objective: Objective) -> None:
    has_equations = problem.physics is not None and problem.physics.equations
    if has_equations and not (problem.source.has_pairs() or objective.takes_unsolved):
        raise BanachError(
            f"'{objective.kind}' learns from solved pairs, and the data have none",
            hint="leave out the objective, and use an approximator that gradient descent trains; "
            "or give the data solved pairs",
        )


def _feature_errors(problem: Problem) -> list[BanachError]:
    errors = []
    if problem.output.feature_names:
        message = "expected one or more channels, and no features of the shape"
        errors.append(BanachError(message, hint="give `output` its `channels`", key=("output",)))
    if problem.input.feature_names and problem.input.form != "points":
        message = "the input is to be computed from a shape, but the data have none"
        hint = "give `data` a `shape`; or give the input `channels`, and no `features` or `tags`"
        errors.append(BanachError(message, hint=hint, key=("input",)))
    return errors


def _check_stages(problem: Problem, stages: Mapping[str, Any], registry: Registry) -> None:
    try:
        join(problem, **stages)
    except BanachError as error:
        if not error.hint:
            error.hint = _replacements(problem, stages, registry)
        raise


def join(
    problem: Problem,
    encoder: Encoder,
    approximator: Approximator | None = None,
    decoder: Decoder | None = None,
) -> None:
    """Raise a `BanachError` at the first of the given stages whose types do not fit."""
    with under_key("encoder"):
        _check_form(encoder, problem.input)
        encoded = encoder.output_type(problem)
    if decoder is None:
        return
    with under_key("decoder"):
        _check_form(decoder, problem.output)
        needed = decoder.input_type(problem, encoded)
    if approximator is not None:
        with under_key("approximator"):
            approximator.check(Signature(encoded, needed, problem, encoder, decoder))


def _check_form(stage: Encoder | Decoder, space: Field) -> None:
    if space.form not in stage.forms:
        expected = " or ".join(_FORMS[form] for form in stage.forms)
        raise BanachError(f"'{stage.kind}' works with {expected}, not with {space}")


def _replacements(problem: Problem, stages: Mapping[str, Any], registry: Registry) -> str:
    """Name the installed stages that would mend the operator if swapped in."""
    options = []
    for role in stages:
        fitting = []
        for kind, component in registry.kinds(role).items():
            with suppress(BanachError, ValidationError):
                join(problem, **{**stages, role: component()})
                fitting.append(kind)
        if fitting:
            options.append(f"the {role} to {' or '.join(fitting)}")
    if not options:
        return "`banach plugins` lists the stages and what each does"
    return f"the types fit if you change {', or '.join(options)}"
