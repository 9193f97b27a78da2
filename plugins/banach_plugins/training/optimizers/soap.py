from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, PyTree

_MOMENTUM = 0.95
_MEMORY = 0.99
_EPSILON = 1e-8


class _Moments(NamedTuple):
    """One weight's running averages. The dictionaries are keyed by the axes that are rotated."""

    mean: Array
    #: In the rotated basis.
    square: Array
    covariances: dict[int, Array]
    bases: dict[int, Array]


class _State(NamedTuple):
    steps: Array
    moments: PyTree


def scale_by_soap(*, refresh: int, longest_axis: int) -> optax.GradientTransformation:
    def start(weight: Array) -> _Moments:
        sizes = enumerate(weight.shape if weight.ndim > 1 else ())
        bases = {axis: jnp.eye(n, dtype=weight.dtype) for axis, n in sizes if 1 < n <= longest_axis}
        zeros = jnp.zeros_like(weight)
        return _Moments(zeros, zeros, jax.tree.map(jnp.zeros_like, bases), bases)

    def init(weights: PyTree) -> _State:
        return _State(jnp.zeros((), jnp.int32), jax.tree.map(start, weights))

    def update(gradients: PyTree, state: _State, weights: PyTree = None) -> tuple[PyTree, _State]:
        moments = jax.tree.map(_with_covariances, gradients, state.moments)
        moments = jax.lax.cond(
            state.steps % refresh == 0,
            lambda: jax.tree.map(lambda _, each: _with_new_bases(each), gradients, moments),
            lambda: moments,
        )
        moments, count = jax.tree.map(_with_averages, gradients, moments), state.steps + 1
        directions = jax.tree.map(lambda _, each: _direction(each, count), gradients, moments)
        return directions, _State(count, moments)

    return optax.GradientTransformation(init, update)


def _with_covariances(gradient: Array, moments: _Moments) -> _Moments:
    def updated(axis: int) -> Array:
        rows = jnp.moveaxis(gradient, axis, 0).reshape(gradient.shape[axis], -1)
        return _MEMORY * moments.covariances[axis] + (1 - _MEMORY) * rows @ rows.T

    return moments._replace(covariances={axis: updated(axis) for axis in moments.bases})


def _with_new_bases(moments: _Moments) -> _Moments:
    # Eigenvectors come sorted, so each entry of `square` still describes much the same direction.
    bases = {axis: jnp.linalg.eigh(matrix)[1] for axis, matrix in moments.covariances.items()}
    return moments._replace(bases=bases)


def _with_averages(gradient: Array, moments: _Moments) -> _Moments:
    return moments._replace(
        mean=_MOMENTUM * moments.mean + (1 - _MOMENTUM) * gradient,
        square=_MEMORY * moments.square + (1 - _MEMORY) * _rotated(gradient, moments.bases) ** 2,
    )


def _direction(moments: _Moments, count: Array) -> Array:
    mean = optax.tree.bias_correction(_rotated(moments.mean, moments.bases), _MOMENTUM, count)
    square = optax.tree.bias_correction(moments.square, _MEMORY, count)
    inverses = {axis: basis.T for axis, basis in moments.bases.items()}
    return _rotated(mean / (jnp.sqrt(square) + _EPSILON), inverses)


def _rotated(array: Array, bases: dict[int, Array]) -> Array:
    for axis, basis in bases.items():
        array = jnp.moveaxis(jnp.tensordot(array, basis, (axis, 0)), -1, axis)
    return array
