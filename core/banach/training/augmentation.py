"""Moves pairs by a problem's symmetries."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from banach.components.sources import Problem, Symmetry
from banach.data.functions import Functions
from banach.data.pairs import Pairs
from banach.geometry.sampled import Sampled


def augment(
    problem: Problem,
    symmetries: Sequence[Symmetry],
    pair: tuple[Sampled, Sampled],
    key: PRNGKeyArray,
) -> tuple[Sampled, Sampled]:
    """One pair, moved by a random element of each symmetry in turn. JAX can trace it.

    With its first two arguments bound, it is one of a `Draw`'s transforms.
    """
    for symmetry, own_key in zip(symmetries, jax.random.split(key, len(symmetries)), strict=True):
        pair = symmetry.transform(pair, problem, own_key)
    return pair


def augmented(pairs: Pairs, problem: Problem, symmetries: Sequence[Symmetry], seed: int) -> Pairs:
    """A set of pairs, each moved as training would move it, in JAX's current precision."""
    batch = (pairs.inputs.batch(with_mask=True), pairs.outputs.batch(with_mask=True))
    keys = jax.random.split(jax.random.key(seed), len(pairs))
    inputs, outputs = jax.jit(jax.vmap(partial(augment, problem, symmetries)))(batch, keys)
    return Pairs(_as_set(inputs, pairs.inputs), _as_set(outputs, pairs.outputs))


def _as_set(batch: Sampled, like: Functions) -> Functions:
    if not batch.mesh.is_fixed:
        like = replace(like, mesh=jax.tree.map(np.asarray, batch.mesh), cells=None)
    if batch.mask is None:
        return like.with_values(np.asarray(batch.values))
    return like.with_values(np.where(batch.mask, batch.values, np.nan))
