from typing import Self, final

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy.spatial.distance import cdist

from banach import ApproximatorModule, Fitted
from banach.nn import Latents
from banach_plugins.stages.closed_form.ridge import Solution, solve_ridge

_BANDWIDTHS = 2.0 ** np.arange(-5, 7)


@final
class Affine(ApproximatorModule):
    centre: Fitted
    weights: Fitted
    intercept: Fitted
    penalty: float | None = eqx.field(static=True)

    @classmethod
    def empty(cls, inputs: int, outputs: int, penalty: float | None) -> Self:
        shapes = (inputs,), (inputs, outputs), (outputs,)
        centre, weights, intercept = (Fitted(jnp.zeros(shape)) for shape in shapes)
        return cls(centre, weights, intercept, penalty)

    @property
    def epsilon(self) -> float:
        return float(np.finfo(self.weights.value.dtype).eps)

    def fit(self, latents: Latents) -> Self:
        inputs, targets = latents.inputs().astype(float), latents.outputs().astype(float)
        rounding = self.epsilon * np.sqrt(np.mean(inputs**2))
        return self.solved(solve_ridge(inputs, targets, penalty=self.penalty, rounding=rounding))

    def solved(self, solution: Solution) -> Self:
        return self.with_(
            centre=Fitted(solution.centre),
            weights=Fitted(solution.weights),
            intercept=Fitted(solution.intercept),
        )

    def __call__(self, encoded: Float[Array, " inputs"]) -> Float[Array, " outputs"]:
        return (encoded - self.centre.value) @ self.weights.value + self.intercept.value


@final
class GaussianKernel(ApproximatorModule):
    """An affine map of kernel values. With every sample a centre, it is exact kernel ridge."""

    centres: Fitted
    width: Fitted
    readout: Affine
    bandwidth: float | None = eqx.field(static=True)

    @classmethod
    def empty(
        cls, inputs: int, outputs: int, centres: int, bandwidth: float | None, penalty: float | None
    ) -> Self:
        readout = Affine.empty(centres, outputs, penalty)
        return cls(Fitted(jnp.zeros((centres, inputs))), Fitted(1.0), readout, bandwidth)

    def fit(self, latents: Latents) -> Self:
        inputs, targets = latents.inputs().astype(float), latents.outputs().astype(float)
        chosen = np.linspace(0, len(inputs) - 1, len(self.centres.value)).round().astype(int)
        squared = cdist(inputs, inputs[chosen], "sqeuclidean")
        typical = np.sqrt(squared.mean()) or 1.0

        def solve(width: float) -> tuple[float, Solution]:
            # Less one, a wide kernel's values keep the digits in which they differ.
            features = np.expm1(-squared / (2 * width**2))
            eigenvalues, eigenvectors = np.linalg.eigh(features[chosen] + 1)
            kept = eigenvalues > 1e-14 * eigenvalues[-1]
            return width, solve_ridge(
                features,
                targets,
                penalty=self.readout.penalty,
                rounding=self.readout.epsilon * np.sqrt(np.mean(features**2)),
                whitening=eigenvectors[:, kept] / np.sqrt(eigenvalues[kept]),
            )

        widths = typical * (np.array([self.bandwidth]) if self.bandwidth else _BANDWIDTHS)
        width, solution = min(map(solve, widths), key=lambda found: found[1].risk)
        return self.with_(
            centres=Fitted(inputs[chosen]),
            width=Fitted(width),
            readout=self.readout.solved(solution),
        )

    def __call__(self, encoded: Float[Array, " inputs"]) -> Float[Array, " outputs"]:
        squared = jnp.sum((encoded - self.centres.value) ** 2, axis=1)
        return self.readout(jnp.expm1(-squared / (2 * self.width.value**2)))
