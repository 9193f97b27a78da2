"""The three stages that give u at a point: `hj-state`, `least-action` and `hj-value`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, final

from annotated_types import Ge, Le

from banach import Approximator, Decoder, Encoder, Field, Vector
from banach.components import Problem, Signature, Site
from banach.spaces import Type
from banach_plugins.hamilton_jacobi.points.source import points_source

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule, DecoderModule, EncoderModule
    from banach.operator import Predictor


@final
class StateEncoder(Encoder):
    """Passes on a Hamilton–Jacobi equation's state as it is, in its physical units."""

    kind = "hj-state"
    trainable = False
    physical_units = True
    forms = ("scalars",)

    def output_type(self, problem: Problem) -> Vector:
        points_source(problem)
        return Vector(problem.input.channels)

    def build(self, site: Site[Field, Vector], key: PRNGKeyArray) -> EncoderModule:
        from banach_plugins.hamilton_jacobi.points.modules import AsVector

        return AsVector()


@final
class LeastAction(Approximator):
    """u at a point, as the least cost of a path from it: its action, plus u₀ at its other end.

    It descends from many first guesses, and refuses unless separate searches agree on the lowest
    minimum. It needs no grid, and has no parameters to train.
    """

    kind = "least-action"
    trainable = False
    physical_units = True
    reads_source = True

    steps: Annotated[int, Ge(8), Le(512)] = 48
    """The straight pieces of a path's control. The search takes a quarter as many, and `predict`
    doubles them while the error is too large."""

    def check(self, signature: Signature) -> None:
        points_source(signature.problem)
        if (signature.encoder.kind, signature.decoder.kind) != (
            StateEncoder.kind,
            ValueDecoder.kind,
        ):
            raise signature.mismatch("the encoder 'hj-state' and the decoder 'hj-value'")

    def build(self, site: Site[Vector, Vector], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.hamilton_jacobi.points.modules import LeastCost

        source = points_source(site.problem)
        return LeastCost(source, source.domain_of(site.problem), self.steps)

    def predictor(self, site: Site[Vector, Vector]) -> Predictor:
        from banach_plugins.hamilton_jacobi.points.predictor import AtPoints

        source = points_source(site.problem)
        return AtPoints(source, source.domain_of(site.problem), self.steps)


@final
class ValueDecoder(Decoder):
    """Passes on a Hamilton–Jacobi equation's value as it is, in its physical units."""

    kind = "hj-value"
    trainable = False
    physical_units = True
    forms = ("scalars",)

    def input_type(self, problem: Problem, encoded: Type) -> Vector:
        points_source(problem)
        return Vector(1)

    def build(self, site: Site[Vector, Field], key: PRNGKeyArray) -> DecoderModule:
        from banach_plugins.hamilton_jacobi.points.modules import AsScalar

        return AsScalar()
