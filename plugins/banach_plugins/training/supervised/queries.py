"""Steps that read all of an input's points, and compare the output at only a few of them."""

from dataclasses import replace
from typing import final

import jax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from banach import ApproximatorModule, Operator, Sampled
from banach.components import Phase
from banach.geometry import Mesh
from banach.training import RelativeError, random_points

#: An input, the indices of some of its points, and the output at those.
_Sample = tuple[Sampled, Array, Sampled]


@final
class _AtPoints(ApproximatorModule):
    """An approximator that answers only at the `chosen` points, which make up `mesh`."""

    whole: ApproximatorModule
    chosen: Int[Array, " chosen"]
    mesh: Mesh

    def __call__(self, encoded: Sampled) -> Sampled:
        return Sampled(self.whole.at_points(encoded, self.chosen), self.mesh)


def with_few_queries(phase: Phase, error: RelativeError, count: int) -> Phase:
    """The supervised `phase`, with each sample's `error` estimated from `count` random points.

    Neighbouring points have much the same gradient, so many samples with few points each teach
    more than the other way round. Each input must have the points of its output.
    """
    (augmented,) = phase.draw.transforms

    def transform(pair: tuple[Sampled, Sampled], key: PRNGKeyArray) -> _Sample:
        function, target = augmented(pair, key)
        query_key = jax.random.fold_in(key, 2**21)
        return function, *random_points(target, min(count, target.mesh.size), query_key)

    def loss(operator: Operator, sample: _Sample) -> dict[str, Float[Array, ""]]:
        function, chosen, target = sample
        at_points = _AtPoints(operator.approximator, chosen, target.mesh)
        return error(replace(operator, approximator=at_points)(function, target.mesh), target)

    return replace(phase, draw=replace(phase.draw, transforms=(transform,)), loss=loss)
