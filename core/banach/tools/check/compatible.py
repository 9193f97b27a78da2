"""Finds installed stages whose types fit a problem and each other."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from pydantic import ValidationError

from banach.components.registry import Registry
from banach.components.sources import Problem
from banach.components.stages import STAGES
from banach.errors import BanachError
from banach.spec.inference import join

#: Some or all of a spec, as `load_spec` takes it.
Sections = dict[str, Any]

#: A `data` section for a spec that is only checked. No check opens these files.
UNREAD_FILES = {"kind": "files", "input": {"file": "a.npy"}, "output": {"file": "u.npy"}}


def compatible_stages(
    registry: Registry, problem: Problem, fixed: Mapping[str, Any]
) -> list[Sections]:
    """Every choice of three stages that fits a problem.

    Args:
        registry: The stages to choose from, each with its default settings.
        problem: The spaces and the source.
        fixed: Stages, by role, that every choice must have.
    """
    options = {}
    for role in STAGES:
        options[role] = [fixed[role]] if role in fixed else _with_default_settings(registry, role)
    choices = []
    for encoder in options["encoder"]:
        if not _fit_together(problem, encoder, None, None):
            continue
        for decoder in options["decoder"]:
            if not _fit_together(problem, encoder, None, decoder):
                continue
            for approximator in options["approximator"]:
                if _fit_together(problem, encoder, approximator, decoder):
                    choices.append(dict(zip(STAGES, (encoder, approximator, decoder), strict=True)))
    return choices


def _fit_together(problem: Problem, encoder: Any, approximator: Any, decoder: Any) -> bool:
    try:
        join(problem, encoder, approximator, decoder)
    except BanachError:
        return False
    return True


@cache
def _with_default_settings(registry: Registry, role: str) -> list[Any]:
    stages = []
    for component in registry.kinds(role).values():
        with suppress(ValidationError):  # it has a setting with no default
            stages.append(component())
    return stages
