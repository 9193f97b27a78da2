from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Array, Float

from banach import Lesson, Operator, Pairs, Phase, Sampled
from banach_plugins.training.supervised import Multiresolution
from banach_plugins.training.supervised.phase import draw_pairs, supervised_phase


def multiresolution_phase(lesson: Lesson, settings: Multiresolution) -> Phase:
    plain = supervised_phase(lesson)

    def batch(step: int) -> tuple[tuple[Sampled, ...], ...]:
        pairs = draw_pairs(lesson, *divmod(step, plain.steps_per_epoch))
        scale = np.random.default_rng([lesson.spec.training.seed, 3, step]).choice(settings.scales)
        scaled = Pairs(
            *(side.on(side.grid.scaled(scale)) for side in (pairs.inputs, pairs.outputs))
        )
        return tuple((p.inputs.batch(), p.outputs.batch(with_mask=True)) for p in (pairs, scaled))

    def loss(operator: Operator, sample: Any) -> Float[Array, ""]:
        given, resampled = sample
        return plain.loss(operator, given) + settings.weight * plain.loss(operator, resampled)

    return replace(plain, batch=batch, loss=loss)
