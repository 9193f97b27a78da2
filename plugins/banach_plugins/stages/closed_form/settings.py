"""Settings of the approximators that are solved for, with no gradient descent."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, final

from banach import Approximator, BanachError, Size, Vector
from banach.components import Between, Candidate, Claim, Problem, SearchSpace, Signature, Site
from banach.settings import Positive
from banach_plugins.stages.nodal.settings import nodal_candidates
from banach_plugins.stages.pca.settings import pca_sections

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule
    from banach.geometry import Sampling

#: A fit holds about seven arrays in double precision that are as large as its data.
_BYTES_PER_VALUE = 7 * 8


class _ClosedForm(Approximator):
    trainable = False

    @classmethod
    def _sections(cls, problem: Problem, sampling: Sampling) -> dict[str, Any]:
        # An exact fit is possible, and single precision would hide it.
        return {**pca_sections(cls.kind, problem, sampling), "hardware": {"precision": "float64"}}

    def check(self, signature: Signature) -> None:
        signature.require(Vector)
        encoder, decoder = signature.encoder, signature.decoder
        if encoder.trainable:
            raise BanachError(f"a closed-form fit cannot follow the learned '{encoder.kind}'")
        if decoder.trainable or not decoder.invertible:
            raise BanachError(
                f"a closed-form fit needs targets, which '{decoder.kind}' cannot give"
            )

    def fit_memory(self, site: Site[Vector, Vector]) -> int:
        return _BYTES_PER_VALUE * site.sampling.count * (site.input.size + site.output.size)


@final
class Linear(_ClosedForm):
    """Ridge regression: the best choice when the operator is linear or affine.

    The map `b = W a + c` minimises `Σ ‖W a_i + c − b_i‖² + λ ‖W‖²` over the training pairs. The
    penalty `λ` is the one with the least leave-one-out error, so there is nothing to tune.

    It needs an encoder and a decoder that learn nothing, such as `pca`. For errors below about
    1e-6, set `hardware.precision` to `float64`.
    """

    kind = "linear"

    ridge: Positive | None = None
    """The penalty, as a share of the inputs' largest variance. By default it is chosen."""

    @classmethod
    def candidates(cls, problem: Problem, sampling: Sampling) -> list[Candidate]:
        sections = cls._sections(problem, sampling)
        baseline = Candidate("linear", sections, cost=0, is_baseline=True)
        return [baseline, *nodal_candidates("linear", sections, problem, sampling, cost=0)]

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["affine"]

    def enlargements(self, site: Site[Vector, Vector]) -> list[str]:
        return ["approximator=kernel"]

    def build(self, site: Site[Vector, Vector], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.closed_form.modules import RidgeRegression

        return RidgeRegression.empty(site.input.size, site.output.size, self.ridge)


@final
class Kernel(_ClosedForm):
    """Kernel ridge regression with a Gaussian kernel: strong on small sets of smooth operators.

    The map is `b = c + Σ_j α_j exp(−‖a − a_j‖² / 2σ²)`, whose centres `a_j` are training inputs.
    The width `σ` and the penalty are those with the least leave-one-out error. A set of more than
    about 10,000 pairs is fitted in chunks: a part of it chooses the width, and generalised
    cross-validation on all of it chooses the penalty.

    It needs an encoder and a decoder that learn nothing, such as `pca`. It works best where a few
    tens of numbers describe an input.
    """

    kind = "kernel"

    bandwidth: Positive | None = None
    """The kernel's width, as a multiple of the typical distance between encoded inputs.
    By default it is chosen."""
    ridge: Positive | None = None
    """The penalty, as a share of the features' largest variance. By default it is chosen."""
    centres: Size = 1500
    """The most samples on which kernels are centred. Every sample still enters the fit."""

    @classmethod
    def candidates(cls, problem: Problem, sampling: Sampling) -> list[Candidate]:
        sections = cls._sections(problem, sampling)
        nodal = nodal_candidates("kernel", sections, problem, sampling, cost=1)
        return nodal or [Candidate("kernel", sections, cost=1)]

    def enlargements(self, site: Site[Vector, Vector]) -> list[str]:
        return ["approximator=mlp"]

    def fit_memory(self, site: Site[Vector, Vector]) -> int:
        from banach_plugins.stages.closed_form.modules import kernel_values_at_once

        values = kernel_values_at_once(site.sampling.count, self._centres(site))
        return super().fit_memory(site) + _BYTES_PER_VALUE * values

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"centres": Between(500, 4000, multiple=500)}

    def build(self, site: Site[Vector, Vector], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.closed_form.modules import KernelRegression

        return KernelRegression.empty(
            site.input.size, site.output.size, self._centres(site), self.bandwidth, self.ridge
        )

    def _centres(self, site: Site[Vector, Vector]) -> int:
        return min(self.centres, site.sampling.count)
