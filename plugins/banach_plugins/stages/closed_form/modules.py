"""Ridge regression and kernel ridge regression. Both are fitted on the host, in float64."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Self, final

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from banach import ApproximatorModule, Fitted
from banach.geometry import Floats
from banach.nn import Latents
from banach_plugins.stages.closed_form.ridge import Solution, solve_ridge, solve_ridge_in_chunks

#: The kernel widths to try, as multiples of the typical distance between inputs.
_BANDWIDTHS = 2.0 ** np.arange(-5, 7)
#: The most kernel values in one solve. With more, the fit goes through the samples in chunks.
_KERNEL_VALUES = 2**24
#: How many widths are tried side by side. Each takes its own memory.
_THREADS = 2


@final
class RidgeRegression(ApproximatorModule):
    """The affine map (a − centre) @ weights + intercept.

    Attributes:
        centre: The mean training input, of shape (inputs,).
        weights: Of shape (inputs, outputs).
        intercept: The mean training output, of shape (outputs,).
        penalty: The relative penalty, or None if `fit` chooses it.
    """

    centre: Fitted
    weights: Fitted
    intercept: Fitted
    penalty: float | None = eqx.field(static=True)

    @classmethod
    def empty(cls, inputs: int, outputs: int, penalty: float | None) -> Self:
        """A map between vectors of these sizes, which is zero until it is fitted."""
        return cls(
            centre=Fitted(jnp.zeros(inputs)),
            weights=Fitted(jnp.zeros((inputs, outputs))),
            intercept=Fitted(jnp.zeros(outputs)),
            penalty=penalty,
        )

    def rounding_of(self, features: Floats) -> float:
        """The typical error of one of these features, in the precision that the map runs in."""
        epsilon = float(np.finfo(self.weights.value.dtype).eps)
        return float(epsilon * np.sqrt(np.mean(features**2)))

    def fit(self, latents: Latents) -> Self:
        inputs = latents.inputs().astype(float)
        targets = latents.outputs().astype(float)
        rounding = self.rounding_of(inputs)
        return self.solved(solve_ridge(inputs, targets, penalty=self.penalty, rounding=rounding))

    def solved(self, solution: Solution) -> Self:
        """A copy with the arrays of `solution`."""
        return self.with_(
            centre=Fitted(solution.centre),
            weights=Fitted(solution.weights),
            intercept=Fitted(solution.intercept),
        )

    def __call__(self, encoded: Float[Array, " inputs"]) -> Float[Array, " outputs"]:
        return (encoded - self.centre.value) @ self.weights.value + self.intercept.value


@final
class KernelRegression(ApproximatorModule):
    """An affine map of the kernel values exp(−‖a − a_j‖² / 2σ²) − 1.

    With every sample as a centre this is exact kernel ridge regression, and with fewer it is the
    Nyström approximation. Taking 1 away keeps the digits in which a wide kernel's values differ.

    Attributes:
        centres: The a_j, of shape (centres, inputs).
        width: The scalar σ.
        readout: The affine map.
        bandwidth: σ as a multiple of the typical distance, or None if `fit` chooses it.
    """

    centres: Fitted
    width: Fitted
    readout: RidgeRegression
    bandwidth: float | None = eqx.field(static=True)

    @classmethod
    def empty(
        cls, inputs: int, outputs: int, centres: int, bandwidth: float | None, penalty: float | None
    ) -> Self:
        """A map between vectors of these sizes, which is zero until it is fitted."""
        readout = RidgeRegression.empty(centres, outputs, penalty)
        return cls(Fitted(jnp.zeros((centres, inputs))), Fitted(1.0), readout, bandwidth)

    def fit(self, latents: Latents) -> Self:
        inputs = latents.inputs().astype(float)
        targets = latents.outputs().astype(float)
        centres = inputs[_spread(len(self.centres.value), among=len(inputs))]
        part = _spread(_samples_at_once(len(inputs), len(centres)), among=len(inputs))
        width, solution = self._best_fit(inputs[part], targets[part], centres)
        if len(part) < len(inputs):
            solution = self._fit_in_chunks(inputs, targets, centres, width)
        return self.with_(
            centres=Fitted(centres), width=Fitted(width), readout=self.readout.solved(solution)
        )

    def __call__(self, encoded: Float[Array, " inputs"]) -> Float[Array, " outputs"]:
        squared = jnp.sum((encoded[None] - self.centres.value) ** 2, axis=1)
        return self.readout(jnp.expm1(-squared / (2 * self.width.value**2)))

    def _best_fit(self, inputs: Floats, targets: Floats, centres: Floats) -> tuple[float, Solution]:
        """The kernel width of least risk, and the readout that goes with it."""
        squared = _squared_distances(inputs, centres)
        between_centres = _squared_distances(centres, centres)

        def solve(width: float) -> tuple[float, Solution]:
            features = _kernel_less_one(squared, width)
            return width, solve_ridge(
                features,
                targets,
                penalty=self.readout.penalty,
                rounding=self.readout.rounding_of(features),
                whitening=_whitening(between_centres, width),
            )

        typical_distance = np.sqrt(squared.mean()) or 1.0
        bandwidths = _BANDWIDTHS if self.bandwidth is None else np.array([self.bandwidth])
        with ThreadPoolExecutor(_THREADS) as pool:
            fits = pool.map(solve, typical_distance * bandwidths)
            return min(fits, key=lambda fit: fit[1].risk)

    def _fit_in_chunks(
        self, inputs: Floats, targets: Floats, centres: Floats, width: float
    ) -> Solution:
        size = _samples_at_once(len(inputs), len(centres))

        def chunks() -> Iterator[tuple[Floats, Floats]]:
            for start in range(0, len(inputs), size):
                squared = _squared_distances(inputs[start : start + size], centres)
                yield _kernel_less_one(squared, width), targets[start : start + size]

        between_centres = _squared_distances(centres, centres)
        return solve_ridge_in_chunks(
            chunks,
            penalty=self.readout.penalty,
            rounding=self.readout.rounding_of(_kernel_less_one(between_centres, width)),
            whitening=_whitening(between_centres, width),
        )


def kernel_values_at_once(samples: int, centres: int) -> int:
    """The most kernel values that fitting a `KernelRegression` works on at one time."""
    return _THREADS * _samples_at_once(samples, centres) * centres


def _samples_at_once(samples: int, centres: int) -> int:
    return min(samples, max(_KERNEL_VALUES // centres, 2 * centres))


def _spread(count: int, *, among: int) -> NDArray[np.int_]:
    """`count` indices, evenly spread over an array of length `among`."""
    return np.linspace(0, among - 1, count).round().astype(int)


def _squared_distances(inputs: Floats, centres: Floats) -> Floats:
    return np.asarray(cdist(inputs, centres, "sqeuclidean"))


def _kernel_less_one(squared_distances: Floats, width: float) -> Floats:
    return np.asarray(np.expm1(-squared_distances / (2 * width**2)))


def _whitening(between_centres: Floats, width: float) -> Floats:
    """K^(−1/2) for the centres' kernel matrix K. With it, the penalty is the kernel's own norm."""
    eigenvalues, eigenvectors = np.linalg.eigh(_kernel_less_one(between_centres, width) + 1)
    kept = eigenvalues > 1e-14 * eigenvalues[-1]
    return np.asarray(eigenvectors[:, kept] / np.sqrt(eigenvalues[kept]))
