"""Moves pairs by a problem's symmetries."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from banach.components.sources import Problem, Symmetry
from banach.data.functions import Functions
from banach.data.pairs import Pairs
from banach.data.window import Window
from banach.geometry.grids import Grid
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


def augment_window(
    problem: Problem, symmetries: Sequence[Symmetry], window: Window, key: PRNGKeyArray
) -> Window:
    """A window whose steps are all moved by the same random element of each symmetry.

    On a grid with missing values it stays as it is, since the gaps' filling would not move with it.
    """
    has_gaps = window.nearest is not None and isinstance(window.mesh, Grid)
    if not symmetries or has_gaps:
        return window
    assert window.targets is not None
    assert problem.stepping is not None
    history, frames = len(window.start), jnp.concatenate([window.start, window.targets])

    def moved_step(step: Array) -> tuple[Sampled, Sampled]:
        true = replace(window, start=jax.lax.dynamic_slice_in_dim(frames, step, history))
        return augment(problem, symmetries, (true.input(step), window.target(step)), key)

    inputs, targets = jax.vmap(moved_step)(jnp.arange(len(window.targets), dtype=jnp.int32))
    channels = problem.stepping.channels(problem.output.channels)
    first, forcing = inputs.values[0], window.forcing
    if forcing is not None:
        by_step = inputs.values[:, channels.forcing].reshape(-1, history + 1, *forcing.shape[1:])
        forcing = jnp.concatenate([by_step[0, :-1], by_step[:, -1]])
    return replace(
        window,
        start=first[channels.states].reshape(window.start.shape),
        mesh=jax.tree.map(lambda each: each[0], inputs.mesh),
        constants=None if window.constants is None else first[channels.constants],
        forcing=forcing,
        targets=targets.values,
        mask=targets.mask,
    )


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
