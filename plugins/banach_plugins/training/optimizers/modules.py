"""SOAP (Vyas et al., 2024, arXiv:2409.11321), as an Optax transformation."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, PyTree

_MOMENTUM = 0.95
_MEMORY = 0.99
#: The share of the covariances that a refresh keeps. Only a refresh adds a gradient to them.
_COVARIANCE_MEMORY = 0.9
_EPSILON = 1e-8
#: Adam's own ratio of mean to root mean square stays below this. A new basis can break that, by
#: moving the mean to where `square` is nearly zero, and one such step can make a run diverge.
_LARGEST_RATIO = 2.0


class _Moments(NamedTuple):
    """One weight's running averages in its eigenbases, which are keyed by their axes."""

    mean: Array
    square: Array
    covariances: dict[int, Array]
    bases: dict[int, Array]


class _State(NamedTuple):
    steps: Array
    moments: dict[str, _Moments]


def scale_by_soap(*, refresh: int, longest_axis: int) -> optax.GradientTransformation:
    """Adam's direction, taken in the eigenbases of each weight's gradient covariances.

    For a matrix with gradient G, let Q and R hold the eigenvectors of the running sums of G Gᵀ and
    Gᵀ G. The direction is Q Adam(Qᵀ G R) Rᵀ. Other weights have one basis for each axis.

    Args:
        refresh: The steps between updates of the covariances and their eigenvectors.
        longest_axis: Longer axes are not rotated, and nor are vectors.
    """

    def start(weight: Array) -> _Moments:
        bases = {
            axis: jnp.eye(size, dtype=weight.dtype)
            for axis, size in enumerate(weight.shape)
            if weight.ndim > 1 and 1 < size <= longest_axis
        }
        zeros = jnp.zeros_like(weight)
        return _Moments(zeros, zeros, jax.tree.map(jnp.zeros_like, bases), bases)

    def init(weights: PyTree) -> _State:
        return _State(jnp.zeros((), jnp.int32), jax.tree.map(jax.vmap(start), _stacked(weights)))

    def update(gradients: PyTree, state: _State, weights: PyTree = None) -> tuple[PyTree, _State]:
        stacks = _stacked(gradients)
        steps = state.steps + 1
        moments = jax.lax.cond(
            state.steps % refresh == 0,
            lambda: jax.tree.map(jax.vmap(_refreshed), stacks, state.moments),
            lambda: state.moments,
        )
        moments = jax.tree.map(jax.vmap(_with_averages), stacks, moments)
        directions = {
            shape: iter(jax.vmap(_direction, (0, None))(each, steps))
            for shape, each in moments.items()
        }
        updates = jax.tree.map(lambda leaf: next(directions[str(leaf.shape)]), gradients)
        return updates, _State(steps, moments)

    return optax.GradientTransformation(init, update)


def _stacked(tree: PyTree) -> dict[str, Array]:
    """Weights of one shape, stacked, so that a deep network compiles as fast as a shallow one."""
    groups: dict[str, list[Array]] = {}
    for leaf in jax.tree.leaves(tree):
        groups.setdefault(str(leaf.shape), []).append(leaf)
    return {shape: jnp.stack(leaves) for shape, leaves in groups.items()}


def _refreshed(gradient: Array, moments: _Moments) -> _Moments:
    """Add this gradient to the covariances, and move to their eigenbases."""

    def updated(axis: int) -> Array:
        rows = jnp.moveaxis(gradient, axis, 0).reshape(gradient.shape[axis], -1)
        return _COVARIANCE_MEMORY * moments.covariances[axis] + rows @ rows.T

    covariances = {axis: updated(axis) for axis in moments.bases}
    # Eigenvectors come sorted, so each entry of `square` still describes much the same direction.
    bases = {axis: jnp.linalg.eigh(matrix)[1] for axis, matrix in covariances.items()}
    change = {axis: moments.bases[axis].T @ basis for axis, basis in bases.items()}
    return _Moments(_rotated(moments.mean, change), moments.square, covariances, bases)


def _with_averages(gradient: Array, moments: _Moments) -> _Moments:
    gradient = _rotated(gradient, moments.bases)
    return moments._replace(
        mean=_MOMENTUM * moments.mean + (1 - _MOMENTUM) * gradient,
        square=_MEMORY * moments.square + (1 - _MEMORY) * gradient**2,
    )


def _direction(moments: _Moments, steps: Array) -> Array:
    mean = optax.tree.bias_correction(moments.mean, _MOMENTUM, steps)
    square = optax.tree.bias_correction(moments.square, _MEMORY, steps)
    inverses = {axis: basis.T for axis, basis in moments.bases.items()}
    ratio = jnp.clip(mean / (jnp.sqrt(square) + _EPSILON), -_LARGEST_RATIO, _LARGEST_RATIO)
    return _rotated(ratio, inverses)


def _rotated(array: Array, bases: dict[int, Array]) -> Array:
    """Each pass contracts the last axis and moves it to the front, as a plain matrix product."""
    if not bases:
        return array
    for axis in reversed(range(array.ndim)):
        rows = array.reshape(-1, array.shape[-1])
        turned = rows @ bases[axis] if axis in bases else rows
        array = turned.T.reshape(array.shape[-1], *array.shape[:-1])
    return array
