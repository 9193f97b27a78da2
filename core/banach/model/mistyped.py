"""Tests a spec's equations and conditions on its solved pairs, before any training."""

import logging
from dataclasses import replace
from functools import partial

import equinox as eqx
import numpy as np
from jaxtyping import Array

from banach.data.functions import Functions
from banach.data.pairs import Pairs
from banach.errors import BanachError
from banach.geometry.grids import Floats, Grid
from banach.geometry.interpolation import resample
from banach.geometry.sampled import Sampled
from banach.model.corrections import Corrector, compiled, has_equations
from banach.model.physics import residual_of
from banach.operator.conditions import ExactConditions
from banach.physics.system import Condition, Equation, Physics
from banach.runtime.devices import running_on
from banach.spec.model import Spec

_PAIRS = 5
#: A mismatch above this share of the limit gets a warning.
_WARNING_SHARE = 0.2
#: With fewer points on an axis, a grid of half as many says nothing.
_LEAST_POINTS = 9
#: A mismatch is the equation's if halving the grid's points changes it by less than this share.
_MOST_CHANGE = 0.5

_log = logging.getLogger(__name__)


def check_pairs_obey(spec: Spec, pairs: Pairs) -> None:
    """Refuse if the solved `pairs` are far from obeying the spec's physics, and warn if nearer.

    A mismatch is the change that the physics asks of an output, over the output's deviation.
    """
    physics = spec.problem.physics
    if physics is None or spec.data.obeys_physics or not len(pairs) or pairs.outputs.masked:
        return
    assert spec.physics is not None
    pairs = pairs.drawn(_PAIRS, seed=0).loaded()
    limit = spec.physics.mismatch
    for condition in physics.conditions:
        if condition.value is not None and condition.time_order == 0:
            _report(condition, _given_value_mismatch(spec, physics, condition, pairs), limit)
    if not has_equations(spec):
        return
    corrector = Corrector(spec)
    corrections = corrector.corrections(pairs)
    mismatch = _relative(corrections, pairs.outputs)
    if mismatch > _WARNING_SHARE * limit and not _may_be_the_mesh(corrector, pairs, corrections):
        _report(_largest_part(spec, physics, corrector, pairs), mismatch, limit)


def _report(part: Equation | Condition, mismatch: float, limit: float) -> None:
    what = f"the condition {part.name}" if isinstance(part, Condition) else part.name
    what = "the equation" if what == "equation" else what
    message = (
        f"the solved pairs do not satisfy {what}: its residual asks to change them by "
        f"{mismatch:.0%} of their deviation, so it is probably mistyped"
    )
    if mismatch > limit:
        hint = (
            "check each sign, constant and unit, the domain's ends and the order of the axes; "
            "if the data are noisy or the physics only approximate, raise `physics.mismatch`"
        )
        raise BanachError(message, hint=hint, key=part.key)
    if mismatch > _WARNING_SHARE * limit:
        _log.warning("%s: %s, or they are inexact.", ".".join(map(str, part.key)), message)


def _relative(changes: Functions, outputs: Functions) -> float:
    """The median size of the changes over the outputs' deviation, in the worst channel."""
    deviations = outputs.channel_moments()[1]
    with np.errstate(all="ignore"):
        ratios = np.sqrt(changes.summary.mean_square) / np.where(deviations > 0, deviations, np.inf)
    return float(np.median(np.nan_to_num(ratios), axis=0).max())


def _given_value_mismatch(
    spec: Spec, physics: Physics, condition: Condition, pairs: Pairs
) -> float:
    """How far the outputs are from a condition's value, at their points on its boundary."""
    problem = spec.problem
    grid = pairs.outputs.mesh if problem.output.layout == "grid" else None
    alone = replace(ExactConditions.of(physics, problem.input, grid), conditions=(condition,))

    def squared_gap(function: Sampled, output: Sampled) -> Array:
        imposed = alone.imposed(partial(resample, output), function, output.mesh)
        is_on_it = (alone.is_given(function, output) & (output.weights > 0)).astype(
            output.values.dtype
        )
        return (is_on_it * (imposed.values - output.values) ** 2).sum() / is_on_it.sum().clip(1)

    with running_on(spec.hardware):
        squares = eqx.filter_jit(eqx.filter_vmap(squared_gap))(
            pairs.inputs.batch(), pairs.outputs.batch()
        )
    deviation = pairs.outputs.channel_moments()[1][condition.channel]
    return float(np.sqrt(np.median(np.asarray(squares))) / deviation) if deviation > 0 else 0.0


def _may_be_the_mesh(corrector: Corrector, pairs: Pairs, corrections: Functions) -> bool:
    """Whether coarse derivatives could explain the corrections.

    A mistyped equation asks for the same correction on any grid, while the derivatives' own error
    at least doubles on a grid of half as many points.
    """
    mesh = pairs.outputs.mesh
    if not isinstance(mesh, Grid):
        # A mesh cannot be halved, so it is allowed an error of first order in its spacing.
        return bool(
            _relative(corrections, pairs.outputs) < 2 * mesh.size ** (-1 / mesh.domain.dimension)
        )
    if min(mesh.shape) < _LEAST_POINTS:
        return True
    coarse = mesh.scaled(0.5)
    on_coarse = corrector.corrections(Pairs(pairs.inputs, pairs.outputs.on(coarse)))
    on_fine = corrections.on(coarse)
    change = on_fine.with_values(on_coarse.values - on_fine.values)
    return not _relative(change, pairs.outputs) < _MOST_CHANGE * _relative(on_fine, pairs.outputs)


def _largest_part(
    spec: Spec, physics: Physics, corrector: Corrector, pairs: Pairs
) -> Equation | Condition:
    """The equation, or the condition on a derivative, whose residual is the largest."""
    parts: list[Equation | Condition] = [*physics.equations]
    parts += [each for each in physics.conditions if each.value is None]
    if len(parts) == 1:
        return parts[0]
    sizes = corrector.for_each(pairs, compiled(residual_of(spec).of_values))
    medians: Floats = np.median([[each.get(part.name, 0) for part in parts] for each in sizes], 0)
    return parts[int(np.argmax(medians))]
