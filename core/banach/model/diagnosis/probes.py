"""Measures how much of an operator's error its encoder, or its decoder, makes unavoidable."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from scipy.spatial.distance import cdist

from banach.data.pairs import Pairs
from banach.geometry.grids import Floats
from banach.geometry.sampled import Mesh
from banach.model.building import mapped
from banach.model.diagnosis.geometry import channel_scales, condensed
from banach.operator.operator import Operator

_BANDWIDTHS = (0.5, 2.0)
_RIDGES = 10.0 ** np.arange(-6, 4)
_NEWTON_STEPS = 8
#: Below this share of the inputs' variation, what the codes leave out is rounding.
_ROUNDING = 1e-5


def shares_lost_in_encoding(inputs: Floats, codes: Floats, residuals: Sequence[Floats]) -> Floats:
    """The share of the squared residuals that is explained by what the codes leave out.

    How much of an input is lost says little, since an operator may damp just that. So the residual
    is regressed on the lost part, to first order, with slopes that vary with the code.

    Args:
        inputs: Of shape (sample, value).
        codes: What the encoder makes of them, of shape (sample, size).
        residuals: For each field, an array of shape (sample, value).

    Returns:
        A share between 0 and 1 for each field.
    """
    inputs, codes = condensed(inputs), condensed(codes)
    lost = inputs - codes @ np.linalg.lstsq(codes, inputs, rcond=1e-6)[0]
    if np.linalg.norm(lost) <= _ROUNDING * np.linalg.norm(inputs):
        return np.zeros(len(residuals))
    targets = [condensed(field) for field in residuals]
    slopes = lost @ lost.T / np.mean(np.sum(lost**2, axis=1))
    distances = cdist(codes, codes, "sqeuclidean")
    kernels = [np.exp(-distances / (width**2 * (distances.mean() or 1))) for width in _BANDWIDTHS]
    by_code = np.min([_left_unexplained(kernel, targets) for kernel in kernels], axis=0)
    by_both = np.min([_left_unexplained(k * (1 + slopes), targets) for k in kernels], axis=0)
    return np.asarray(np.clip(by_code - by_both, 0, 1))


def _left_unexplained(kernel: Floats, targets: Sequence[Floats]) -> list[float]:
    """Kernel ridge regression's least leave-one-out error, as a share of each target's square."""
    eigenvalues, vectors = np.linalg.eigh(kernel)
    inverses = [vectors / (np.maximum(eigenvalues, 0) + ridge) for ridge in _RIDGES]
    diagonals = [np.sum(inverse * vectors, axis=1, keepdims=True) for inverse in inverses]
    shares = []
    for target in targets:
        projected = vectors.T @ target
        errors = [
            np.sum((inverse @ projected / diagonal) ** 2)
            for inverse, diagonal in zip(inverses, diagonals, strict=True)
        ]
        shares.append(float(min(errors) / (np.sum(target**2) or 1)))
    return shares


def nearest_decodings(operator: Operator, pairs: Pairs, codes: Floats | None) -> Floats:
    """For each true output, the nearest function that the decoder can make from a vector.

    Gauss–Newton starts from the model's own latent vector. It is exact for a basis, and may stop
    short for a decoder that is not linear. Each channel counts in units of its own deviation.

    Args:
        operator: The model's operator.
        pairs: A few pairs, in memory.
        codes: The encoded inputs, if they are already known.

    Returns:
        An array with the shape of `pairs.outputs.values`.
    """
    encoded = mapped(operator.encoder, pairs.inputs) if codes is None else codes
    targets = pairs.outputs.batch(with_mask=True)
    scales = channel_scales(pairs.outputs)
    nearest = []
    for index, truth in enumerate(pairs.outputs.values):
        code, target = jax.tree.map(itemgetter(index), (encoded, targets))
        weights = np.sqrt(np.asarray(target.weights, float)) / scales
        start = np.asarray(_latent(operator, code))
        nearest.append(_nearest(operator, start, target.mesh, np.nan_to_num(truth), weights))
    return np.stack(nearest)


def _nearest(
    operator: Operator, latent: Floats, mesh: Mesh, truth: Floats, weights: Floats
) -> Floats:
    """The decoding that makes ‖weights × (decoding − truth)‖ least."""
    best, least = truth, np.inf
    for _ in range(_NEWTON_STEPS):
        decoded, slopes = (np.asarray(each, float) for each in _linearised(operator, latent, mesh))
        misfit = (weights * (decoded - truth)).ravel()
        distance = float(np.linalg.norm(misfit))
        if distance < least:
            best = decoded
        if not distance < 0.99 * least:
            break
        least = distance
        jacobian = (weights * slopes).reshape(len(latent), -1).T
        cutoff = 100 * float(np.finfo(latent.dtype).eps)
        step = np.linalg.lstsq(jacobian, misfit, rcond=cutoff)[0]
        latent = latent - step.astype(latent.dtype)
    return best


@eqx.filter_jit
def _latent(operator: Operator, code: Any) -> Array:
    return jnp.asarray(operator.approximator(code))


@eqx.filter_jit
def _linearised(operator: Operator, latent: Any, mesh: Mesh) -> tuple[Array, Array]:
    """The decoding, and its derivative along each number of the latent vector."""
    decoded, along = jax.linearize(lambda each: operator.decoder(each, mesh).values, latent)
    # Number by number, since all at once would hold a copy of each layer for each.
    return decoded, jax.lax.map(along, jnp.eye(len(latent), dtype=latent.dtype))
