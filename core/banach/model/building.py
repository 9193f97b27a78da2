"""Builds an operator from shapes alone, then fits it to the training split."""

from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import pairwise
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import PyTree

from banach.components.stages import STAGES, Site
from banach.data.functions import Functions
from banach.data.pairs import Pairs
from banach.errors import BanachError, under_key
from banach.geometry.sampled import Sampled, Sampling
from banach.nn.layers import Fitted
from banach.nn.modules import Latents
from banach.operator.operator import Operator
from banach.runtime.refusals import raising_refusals
from banach.spec.model import Spec

MAX_NUMBERS = 2**30


def outline(spec: Spec, sampling: Sampling) -> Operator:
    """The operator with shapes in place of arrays. It costs no memory."""
    operator: Operator = eqx.filter_eval_shape(lambda: _assemble(spec, sampling))
    return operator


def build(spec: Spec, sampling: Sampling) -> Operator:
    """A freshly initialised operator."""
    leaves = jax.tree.leaves(outline(spec, sampling))
    if (size := sum(getattr(leaf, "size", 0) for leaf in leaves)) > MAX_NUMBERS:
        raise BanachError(
            f"the operator would hold {size:,} numbers, past the limit of {MAX_NUMBERS:,}",
            hint="make the stages narrower or shallower",
            key=("approximator",),
        )
    return _assemble(spec, sampling)


def sites(spec: Spec, sampling: Sampling) -> dict[str, Site[Any, Any]]:
    joins = zip(STAGES, pairwise(spec.types), strict=True)
    return {role: Site(*ends, spec.problem, sampling) for role, ends in joins}


def sampling_of(pairs: Pairs) -> Sampling:
    """The shape of `pairs`, which is all that building an operator for them may depend on."""
    return Sampling(len(pairs), pairs.inputs.common_mesh, pairs.outputs.common_mesh)


def resolved(spec: Spec, sampling: Sampling) -> Spec:
    """The spec with each stage's defaults that depend on the problem or the data written out.

    It builds the same operator as `spec`, and still does if its `data` section is replaced.
    Resolving it again changes nothing.
    """
    stages = {}
    for role, site in sites(spec, sampling).items():
        with under_key(role):
            stages[role] = getattr(spec, role).resolved(site)
    return spec.model_copy(update=stages)


def _assemble(spec: Spec, sampling: Sampling) -> Operator:
    keys = jax.random.split(jax.random.key(spec.training.seed), len(STAGES))
    modules = {}
    for (role, site), key in zip(sites(spec, sampling).items(), keys, strict=True):
        with under_key(role):
            modules[role] = getattr(spec, role).build(site, key)
    return Operator(
        **modules,
        input=spec.problem.input,
        output=spec.problem.output,
        sampling=sampling,
        hardware=spec.hardware,
    )


def fit(operator: Operator, pairs: Pairs, for_ends: Pairs | None = None) -> Operator:
    """Fit each stage on `pairs`, or the encoder and decoder on pairs of their own."""
    encoder = operator.encoder.fit((for_ends or pairs).inputs.complete())
    decoder = operator.decoder.fit((for_ends or pairs).outputs.complete())
    latents = Latents(
        inputs=lambda: mapped(encoder, pairs.inputs),
        outputs=lambda: mapped(decoder.encode, pairs.outputs),
    )
    approximator = operator.approximator.fit(latents)
    return replace(operator, encoder=encoder, approximator=approximator, decoder=decoder)


def mapped(function: Callable[[Sampled], Any], functions: Functions) -> Any:
    compiled = eqx.filter_jit(eqx.filter_vmap(function))
    with raising_refusals():
        chunks = [jax.tree.map(np.asarray, compiled(chunk.batch())) for chunk in functions.chunks()]
    return jax.tree.map(lambda *each: np.concatenate(each), *chunks)


def split_weights(operator: Operator, stages: Collection[str] = STAGES) -> tuple[PyTree, PyTree]:
    """The arrays of `stages` that gradient descent may change, and all the rest."""

    def is_weight(path: tuple[Any, ...], node: Any) -> bool:
        return path[0].name in stages and eqx.is_inexact_array(node)

    mask = jax.tree.map_with_path(is_weight, operator, is_leaf=lambda n: isinstance(n, Fitted))
    return eqx.partition(operator, mask)


def count_numbers(tree: PyTree) -> int:
    return sum(leaf.size for leaf in jax.tree.leaves(tree) if eqx.is_inexact_array(leaf))
