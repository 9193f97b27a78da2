"""Approximators that are solved for, with no gradient descent.

Each chooses its own regularisation by leave-one-out error on the training split.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, final

from banach import Approximator, BanachError, Size, Vector
from banach.components import Candidate, Claim, Problem, Signature, Site
from banach.settings import Positive
from banach_plugins.stages.pca.settings import pca_sections

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule
    from banach.geometry import Sampling


def _check_solvable(signature: Signature) -> None:
    signature.require(Vector)
    if signature.encoder.trainable:
        raise BanachError(f"a closed-form fit cannot follow the learned '{signature.encoder.kind}'")
    if signature.decoder.trainable or not signature.decoder.invertible:
        raise BanachError(
            f"a closed-form fit needs targets, which '{signature.decoder.kind}' cannot give"
        )


@final
class Linear(Approximator):
    """Ridge regression: the best choice when the operator is linear or affine."""

    kind = "linear"
    trainable = False

    ridge: Positive | None = None
    """The penalty, as a share of the inputs' largest variance. By default it is chosen."""

    def check(self, signature: Signature) -> None:
        _check_solvable(signature)

    @classmethod
    def candidates(cls, problem: Problem, sampling: Sampling) -> list[Candidate]:
        sections = {
            **pca_sections(cls.kind, problem, sampling),
            "hardware": {"precision": "float64"},
        }
        return [Candidate("linear", sections, cost=0, is_baseline=True)]

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["affine"]

    def enlargements(self, site: Site[Vector, Vector]) -> list[str]:
        return ["approximator=kernel"]

    def build(self, site: Site[Vector, Vector], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.closed_form.modules import Affine

        return Affine.empty(site.input.size, site.output.size, self.ridge)


@final
class Kernel(Approximator):
    """Kernel ridge regression with a Gaussian kernel: strong on small sets of smooth operators."""

    kind = "kernel"
    trainable = False

    bandwidth: Positive | None = None
    """The kernel's width, as a multiple of the typical distance between encoded inputs.
    By default it is chosen."""
    ridge: Positive | None = None
    """The penalty, as a share of the features' largest variance. By default it is chosen."""
    centres: Size = 1500
    """The most samples on which kernels are centred. Every sample still enters the fit."""

    def check(self, signature: Signature) -> None:
        _check_solvable(signature)

    @classmethod
    def candidates(cls, problem: Problem, sampling: Sampling) -> list[Candidate]:
        sections = {
            **pca_sections(cls.kind, problem, sampling),
            "hardware": {"precision": "float64"},
        }
        return [Candidate("kernel", sections, cost=1)]

    def enlargements(self, site: Site[Vector, Vector]) -> list[str]:
        return ["approximator=mlp"]

    def build(self, site: Site[Vector, Vector], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.closed_form.modules import GaussianKernel

        centres = min(self.centres, site.sampling.count)
        return GaussianKernel.empty(
            site.input.size, site.output.size, centres, self.bandwidth, self.ridge
        )
