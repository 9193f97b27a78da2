"""Phases that also see the training pairs on other grids."""

from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Array, Float

from banach import Operator, Sampled
from banach.data import Pairs
from banach.training import Lesson, Phase
from banach_plugins.training.supervised import CoarseToFine, Multiresolution
from banach_plugins.training.supervised.phase import as_batch, pairs_by_step, supervised_phase


def multiresolution_phase(lesson: Lesson, settings: Multiresolution) -> Phase:
    plain, pairs_at = supervised_phase(lesson), pairs_by_step(lesson)

    def batch(step: int) -> tuple[tuple[Sampled, ...], ...]:
        scale = np.random.default_rng([lesson.spec.training.seed, 3, step]).choice(settings.scales)
        return as_batch(pairs := pairs_at(step)), as_batch(_scaled(pairs, scale))

    def loss(operator: Operator, sample: Any) -> Float[Array, ""]:
        given, resampled = sample
        return plain.loss(operator, given) + settings.weight * plain.loss(operator, resampled)

    return replace(plain, batch=batch, loss=loss)


def coarse_to_fine_phase(lesson: Lesson, settings: CoarseToFine) -> Phase:
    pairs_at = pairs_by_step(lesson)
    return replace(
        supervised_phase(lesson),
        early_batch=lambda step: as_batch(_scaled(pairs_at(step), settings.scale)),
        early_share=settings.share,
    )


def _scaled(pairs: Pairs, scale: float) -> Pairs:
    return Pairs(*(side.on(side.grid.scaled(scale)) for side in (pairs.inputs, pairs.outputs)))
