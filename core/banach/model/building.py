"""Builds an operator from shapes alone, then fits it to the training split."""

import math
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import pairwise
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import PyTree
from threadpoolctl import threadpool_limits

from banach.components.stages import STAGES, Site
from banach.data.functions import Functions
from banach.data.pairs import Pairs
from banach.data.streams import spans
from banach.data.topology import shared_nodes
from banach.errors import BanachError, under_key
from banach.geometry.sampled import Sampled, Sampling
from banach.model.time_steps import step_settings, time_step_of
from banach.nn.layers import Fitted
from banach.nn.modules import DecoderModule, EncoderModule, Latents
from banach.operator.conditions import ExactConditions
from banach.operator.memory import check_memory
from banach.operator.operator import Operator
from banach.runtime.batching import map_batch
from banach.runtime.memory import host_memory
from banach.runtime.refusals import raising_refusals
from banach.spec.model import Spec

MAX_NUMBERS = 2**30


def outline(spec: Spec, sampling: Sampling) -> Operator:
    """The operator with shapes in place of arrays. It costs no memory."""
    operator: Operator = eqx.filter_eval_shape(lambda: _assemble(spec, sampling))
    return operator


def build(spec: Spec, sampling: Sampling) -> Operator:
    """A freshly initialised operator for data of this shape.

    Raises:
        BanachError: If the operator, its fit or one sample would not fit in memory. Nothing large
            has been allocated by then.
    """
    shapes = outline(spec, sampling)
    size = sum(getattr(leaf, "size", 0) for leaf in jax.tree.leaves(shapes))
    if size > MAX_NUMBERS:
        raise BanachError(
            f"the operator would hold {size:,} numbers, past the limit of {MAX_NUMBERS:,}",
            hint="make the stages narrower or shallower",
            key=("approximator",),
        )
    _check_fit_memory(spec, sampling)
    check_memory(shapes, sampling.input, sampling.output)
    return _assemble(spec, sampling)


def sites(spec: Spec, sampling: Sampling) -> dict[str, Site[Any, Any]]:
    """Each stage's place in the operator, by role."""
    return {
        role: Site(reads, gives, spec.problem, sampling)
        for role, (reads, gives) in zip(STAGES, pairwise(spec.types), strict=True)
    }


def sampling_of(pairs: Pairs) -> Sampling:
    """The shape of `pairs`, which is all that building an operator for them may depend on."""
    return Sampling(
        len(pairs), pairs.inputs.common_mesh, pairs.outputs.common_mesh, shared_nodes(pairs)
    )


def resolved(spec: Spec, sampling: Sampling) -> Spec:
    """The spec with each stage's defaults that depend on the problem or the data written out.

    It builds the same operator as `spec`, and still does if its `data` section is replaced.
    Resolving it again changes nothing.
    """
    stages = {}
    for role, site in sites(spec, sampling).items():
        with under_key(role):
            stages[role] = getattr(spec, role).resolved(site)
    if spec.physics is not None:
        stages["physics"] = spec.physics.model_copy(update={"derivatives": spec.derivatives})
    return spec.model_copy(update=stages | {"step": step_settings(spec)})


def _assemble(spec: Spec, sampling: Sampling) -> Operator:
    keys = jax.random.split(jax.random.key(spec.training.seed), len(STAGES))
    modules = {}
    predictor = None
    for (role, site), key in zip(sites(spec, sampling).items(), keys, strict=True):
        with under_key(role):
            modules[role] = getattr(spec, role).build(site, key)
            predictor = predictor or getattr(spec, role).predictor(site)
    return Operator(
        **modules,
        input=spec.problem.input,
        output=spec.problem.output,
        sampling=sampling,
        hardware=spec.hardware,
        predictor=predictor,
        step=time_step_of(spec),
        conditions=_conditions(spec, sampling),
    )


def _conditions(spec: Spec, sampling: Sampling) -> ExactConditions | None:
    problem = spec.problem
    if problem.physics is None or all(each.value is None for each in problem.physics.conditions):
        return None
    grid = sampling.output if problem.output.layout == "grid" else None
    return ExactConditions.of(problem.physics, problem.input, grid)


def _check_fit_memory(spec: Spec, sampling: Sampling) -> None:
    available = host_memory()
    for role, site in sites(spec, sampling).items():
        stage = getattr(spec, role)
        needed = stage.fit_memory(site)
        if needed > available:
            raise BanachError(
                f"fitting '{stage.kind}' from {site.input} to {site.output} on {sampling.count:,} "
                f"pairs needs about {needed / 2**30:.1f} GiB of memory, and there are "
                f"{available / 2**30:.1f} GiB",
                hint="make the encoder's and decoder's vectors shorter, lower the resolution, or "
                "set training.samples",
                key=(role,),
            )


def fit(operator: Operator, pairs: Pairs, for_ends: Pairs | None = None) -> Operator:
    """The operator with its normalisers, bases and closed-form solutions set from data.

    Args:
        operator: As `build` gave it.
        pairs: The training split.
        for_ends: Other pairs to fit the encoder and the decoder on. By default, `pairs`.
    """
    if operator.step is not None:
        pairs = operator.step.as_learnt(pairs)
        for_ends = for_ends and operator.step.as_learnt(for_ends)
    ends = for_ends or pairs
    # BLAS's threads spin while they wait, which on a busy machine takes many times the work.
    with threadpool_limits(1, user_api="blas"):
        with under_key("encoder"):
            encoder = operator.encoder.fit(_as_wanted(operator.encoder, ends.inputs))
        with under_key("decoder"):
            decoder = operator.decoder.fit(_as_wanted(operator.decoder, ends.outputs))
        latents = Latents(
            inputs=lambda: mapped(encoder, pairs.inputs),
            outputs=lambda: mapped(decoder.encode, pairs.outputs),
        )
        approximator = operator.approximator.fit(latents)
    return replace(operator, encoder=encoder, approximator=approximator, decoder=decoder)


def _as_wanted(module: EncoderModule | DecoderModule, functions: Functions) -> Functions:
    if module.fits_on_own_points and functions.mesh.per_sample:
        return functions
    return functions.complete()


def mapped(function: Callable[[Sampled], Any], functions: Functions) -> Any:
    """Apply a function of one sample to all the `functions`, in chunks that bound the memory.

    Returns:
        What the function gives, with NumPy arrays that have a leading sample axis.
    """
    on_batch = eqx.filter_jit(lambda batch: map_batch(function, batch))
    one_result = eqx.filter_eval_shape(eqx.filter_vmap(function), functions[:1].loaded().batch())
    result_size = sum(leaf.size for leaf in jax.tree.leaves(one_result))
    input_size = math.prod(functions.values.shape[1:])
    chunks = []
    with raising_refusals():
        for span in spans(len(functions), (max(input_size, result_size),)):
            chunks.append(jax.tree.map(np.asarray, on_batch(functions[span].loaded().batch())))
    return jax.tree.map(lambda *parts: np.concatenate(parts), *chunks)


def split_weights(operator: Operator, stages: Collection[str] = STAGES) -> tuple[PyTree, PyTree]:
    """Partition an operator into the weights that gradient descent may change, and the rest.

    Args:
        operator: The operator. Its `Fitted` arrays are never weights.
        stages: The roles whose weights count.

    Returns:
        Two trees, which `equinox.combine` joins again.
    """

    def is_weight(path: tuple[Any, ...], node: Any) -> bool:
        return path[0].name in stages and eqx.is_inexact_array(node)

    def is_fitted(node: Any) -> bool:
        return isinstance(node, Fitted)

    return eqx.partition(operator, jax.tree.map_with_path(is_weight, operator, is_leaf=is_fitted))


def count_numbers(tree: PyTree) -> int:
    """The number of floating-point values in all the arrays of a tree."""
    return sum(leaf.size for leaf in jax.tree.leaves(tree) if eqx.is_inexact_array(leaf))
