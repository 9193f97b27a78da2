"""Measures how much of an operator's error its encoder, or its decoder, makes unavoidable."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from scipy.spatial.distance import cdist

from banach.data.metrics import relative
from banach.data.pairs import Pairs
from banach.geometry.grids import Floats
from banach.geometry.sampled import Sampled
from banach.model.diagnosis.geometry import condensed
from banach.operator.operator import Operator

_BANDWIDTHS = (0.5, 2.0)
_RIDGES = 10.0 ** np.arange(-6, 4)
_NEWTON_STEPS = 8


def share_lost_in_encoding(inputs: Floats, codes: Floats, residuals: Floats) -> float:
    """The share of the squared residuals that is explained by what the codes leave out.

    How much of an input is lost says little, since an operator may damp just that. So the residual
    is regressed on the lost part, to first order, with slopes that vary with the code.
    """
    inputs, codes = condensed(inputs), condensed(codes)
    lost = inputs - codes @ np.linalg.lstsq(codes, inputs, rcond=1e-6)[0]
    residuals = condensed(residuals)
    if not (lost.any() and residuals.any()):
        return 0.0
    slopes, distances = (
        lost @ lost.T / np.mean(np.sum(lost**2, 1)),
        cdist(codes, codes, "sqeuclidean"),
    )
    kernels = [np.exp(-distances / (width**2 * (distances.mean() or 1))) for width in _BANDWIDTHS]
    by_code = min(_left_unexplained(kernel, residuals) for kernel in kernels)
    by_both = min(_left_unexplained(kernel * (1 + slopes), residuals) for kernel in kernels)
    return max(by_code - by_both, 0.0)


def _left_unexplained(kernel: Floats, targets: Floats) -> float:
    """Kernel ridge regression's least leave-one-out error, as a share of the targets' square."""
    values, vectors = np.linalg.eigh(kernel)
    projected = vectors.T @ targets

    def error(ridge: float) -> float:
        inverse = vectors / (np.maximum(values, 0) + ridge)
        return float(np.sum((inverse @ projected / np.sum(inverse * vectors, 1)[:, None]) ** 2))

    return min(map(error, _RIDGES)) / float(np.sum(targets**2))


def best_decoding_errors(operator: Operator, pairs: Pairs) -> Floats:
    """Each output's relative distance from the nearest function that the decoder can make.

    Gauss–Newton starts from the model's own latent vector. It is exact for a basis, and gives an
    upper bound for a decoder that is not linear.
    """
    batch = pairs.inputs.batch(), pairs.outputs.batch(with_mask=True)
    distances = []
    for index in range(len(pairs)):
        function, target = jax.tree.map(lambda each: each[index], batch)  # noqa: B023
        latent, least = np.asarray(_latent(operator, function)), np.inf
        for _ in range(_NEWTON_STEPS):
            jacobian, misfit = (np.asarray(a, float) for a in _linearised(operator, latent, target))
            previous, least = least, np.fmin(least, np.linalg.norm(misfit))
            if not least < 0.99 * previous:
                break
            step = np.linalg.lstsq(jacobian, misfit, rcond=100 * np.finfo(latent.dtype).eps)[0]
            latent = latent - step.astype(latent.dtype)
        distances.append(least)
    return relative(np.array(distances), pairs.outputs.norms)


@eqx.filter_jit
def _latent(operator: Operator, function: Sampled) -> Array:
    return jnp.asarray(operator.approximator(operator.encoder(function)))


@eqx.filter_jit
def _linearised(operator: Operator, latent: Any, target: Sampled) -> tuple[Array, Array]:
    weights = jnp.broadcast_to(target.weights, target.values.shape)
    roots = jnp.sqrt(weights / weights.reshape(len(weights), -1).sum(1).mean())

    def misfit(latent: Array) -> Array:
        return (roots * (operator.decoder(latent, target.mesh).values - target.values)).ravel()

    # Column by column, since all at once would hold a copy of each layer for each.
    value, along = jax.linearize(misfit, latent)
    return jax.lax.map(along, jnp.eye(len(latent), dtype=latent.dtype)).T, value
