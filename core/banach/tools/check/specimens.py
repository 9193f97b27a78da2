"""Makes the subjects of a check from a spec alone, or from a trained model."""

from dataclasses import replace
from functools import cache
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from banach.components.laws import Law
from banach.components.stages import Site
from banach.data.pairs import Pairs
from banach.errors import under_key
from banach.geometry.grids import Grid
from banach.geometry.sampled import Sampling
from banach.model.building import build, fit, sites, split_weights
from banach.operator.operator import Operator
from banach.spaces.types import Field, Particles
from banach.spec.model import Spec
from banach.tools.check.examples import Smooth
from banach.tools.check.subjects import Subject

_SAMPLES = 24
_POINTS = {0: 1, 1: 48, 2: 12, 3: 8}


def stand_in_inputs(spec: Spec) -> Smooth:
    space = spec.problem.input
    if not isinstance(spec.types[1], Particles):
        return Smooth(space)
    # Particles move by the input's slope, so it must be gentle in physical units.
    shortest = min(axis.length for axis in space.domain.axes)
    return Smooth(space, deviation=0.05 * (shortest / (2 * np.pi)) ** 2)


def stand_in_pairs(spec: Spec) -> Pairs:
    """A few pairs with the spec's spaces, so that a check reads and generates no data."""
    sides = stand_in_inputs(spec), Smooth(spec.problem.output)
    grids = (Grid.of(side.space.domain, _POINTS[side.space.domain.dimension]) for side in sides)
    return Pairs(*(side.set_of(_SAMPLES, grid) for side, grid in zip(sides, grids, strict=True)))


def fitted(spec: Spec, pairs: Pairs) -> Operator:
    return fit(build(spec, Sampling(len(pairs), pairs.inputs.mesh, pairs.outputs.mesh)), pairs)


def randomised(operator: Operator) -> Operator:
    """With every weight disturbed, since a layer that starts at zero obeys any law."""
    rng, (weights, rest) = np.random.default_rng(0), split_weights(operator)

    def disturbed(weight: Any) -> Any:
        weight = np.asarray(weight)
        return jnp.asarray(weight + (weight.std() or 0.5) / 2 * rng.standard_normal(weight.shape))

    result: Operator = eqx.combine(jax.tree.map(disturbed, weights), rest)
    return result


def subjects_of(spec: Spec, operator: Operator, inputs: Smooth) -> list[Subject]:
    stages: list[Subject] = []
    for role, site in sites(spec, operator.sampling).items():
        with under_key(role):
            claims = _claims(spec, role, site)
        subject = Subject(role, spec, site, getattr(operator, role), claims)
        if isinstance(site.input, Field):
            subject = replace(subject, functions=Smooth(site.input) if stages else inputs)
        elif isinstance(site.input, Particles):
            subject = replace(subject, upstream=_output_of(stages[-1]))
        stages.append(subject)
    whole = Site(spec.problem.input, spec.problem.output, spec.problem, operator.sampling)
    return [
        *stages,
        Subject("operator", spec, whole, operator, functions=inputs, stages=tuple(stages)),
        Subject("source", spec, whole),
    ]


def _output_of(stage: Subject) -> Any:
    @cache
    def output(seed: int, waves: int) -> Any:
        return stage(stage.example({"seed": seed, "waves": waves}))

    return lambda case: output(case["seed"], case["waves"])


def _claims(spec: Spec, role: str, site: Site[Any, Any]) -> dict[str, Law]:
    laws: dict[str, Any] = {}
    for claim in getattr(spec, role).claims(site):
        settings = {"kind": claim} if isinstance(claim, str) else dict(claim)
        law = spec.registry.find(Law.role, settings.pop("kind"))
        laws[law.kind] = law.model_validate(settings)
    return laws
