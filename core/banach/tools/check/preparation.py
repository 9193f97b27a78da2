"""Makes the subjects of a check, from a spec alone or from a trained operator."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from banach.components.base import Component
from banach.components.claims import Case
from banach.components.stages import Site
from banach.errors import under_key
from banach.geometry.sampled import Value
from banach.model.building import build, fit, sampling_of, sites, split_weights
from banach.operator.operator import Operator
from banach.spaces.types import Field, Vector
from banach.spec.model import Spec
from banach.tools.check.law import Law
from banach.tools.check.random_functions import RandomFunctions
from banach.tools.check.subjects import Subject
from banach.tools.check.synthetic_data import synthetic_pairs


def random_operator(spec: Spec) -> Operator:
    """The spec's operator, fitted to synthetic data, with noise added to every weight.

    The noise matters because a layer whose weights start at zero obeys any law.
    """
    pairs = synthetic_pairs(spec)
    weights, rest = split_weights(fit(build(spec, sampling_of(pairs)), pairs))
    rng = np.random.default_rng(0)

    def with_noise(weight: Any) -> Any:
        weight = np.asarray(weight)
        spread = weight.std() or 0.5
        return jnp.asarray(weight + spread / 2 * rng.standard_normal(weight.shape))

    operator: Operator = eqx.combine(jax.tree.map(with_noise, weights), rest)
    return operator


def subjects_of(spec: Spec, operator: Operator, inputs: RandomFunctions) -> list[Subject]:
    """The three stages, the operator and the source, in that order.

    Args:
        spec: The spec that the operator was built from.
        operator: Holds the stages' modules.
        inputs: The functions that the encoder and the operator are tried on.
    """
    stages: list[Subject] = []
    for role, site in sites(spec, operator.sampling).items():
        stage = Subject(role, spec, site, getattr(operator, role), _claimed_laws(spec, role, site))
        if role == "encoder":
            stage = replace(stage, functions=inputs)
        elif isinstance(site.input, Field):
            stage = replace(stage, functions=RandomFunctions(site.input))
        elif not isinstance(site.input, Vector):
            stage = replace(stage, upstream=_outputs_of(stages[-1]))
        stages.append(stage)
    whole = Site(spec.problem.input, spec.problem.output, spec.problem, operator.sampling)
    return [
        *stages,
        Subject("operator", spec, whole, operator, functions=inputs, stages=tuple(stages)),
        Subject("source", spec, whole),
    ]


def _outputs_of(stage: Subject) -> Callable[[Case], Value]:
    @cache
    def output(seed: int, waves: int) -> Any:
        return stage(stage.example({"seed": seed, "waves": waves}))

    return lambda case: output(case["seed"], case["waves"])


def _claimed_laws(spec: Spec, role: str, site: Site[Any, Any]) -> dict[str, Component]:
    laws = {}
    with under_key(role):
        for claim in getattr(spec, role).claims(site):
            settings = {"kind": claim} if isinstance(claim, str) else dict(claim)
            law = spec.registry.find(Law.role, settings.pop("kind"))
            laws[law.kind] = law.model_validate(settings)
    return laws
