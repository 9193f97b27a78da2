"""A sum over samples on a CPU, as a loop that does only what differs from sample to sample.

It rewrites the traced program of one sample, so that the large weights pass through memory once
for each batch instead of once for each sample.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun
from jaxtyping import Array, PyTree

#: A result this many times the size of its two factors is left as those until the loop ends.
_LOW_RANK = 4
#: Operations that XLA would store the result of anyway, so hoisting them costs no fusion.
_HOISTED = ("dot_general", "optimization_barrier")


class _Product(NamedTuple):
    """A `dot_general` of small factors, and the order in which its axes are wanted."""

    equation: Any
    order: tuple[int, ...]


def summed(function: Callable[..., PyTree], *arguments: PyTree) -> PyTree:
    """The sum of `function` over its arguments' first axis.

    One sample's gradient in a large weight, such as a Fourier layer's, is an outer product of
    small factors. Adding it up would stream the weight through memory for every sample, so the
    loop keeps the factors, and one product at the end contracts them over the samples too.
    """
    first = jax.tree.map(lambda each: each[0], arguments)
    traced, shapes = jax.make_jaxpr(function, return_shape=True)(*first)
    results = traced.jaxpr.outvars
    makers = {id(made): equation for equation in traced.eqns for made in equation.outvars}
    products = [_low_rank_product(result, makers) for result in results]
    added, factors = [], []
    for result, product in zip(results, products, strict=True):
        if product is None:
            added.append(result)
        else:
            factors += product.equation.invars
    body = jaxpr_as_fun(_hoisted(_with_results(traced, added + factors)))

    def add(totals: list[Array], sample: PyTree) -> tuple[list[Array], list[Array]]:
        made = body(*jax.tree.leaves(sample))
        return list(map(jnp.add, totals, made)), made[len(added) :]

    zeros = [jnp.zeros(result.aval.shape, result.aval.dtype) for result in added]
    totals, kept = jax.lax.scan(add, zeros, arguments)
    leaves = []
    for product in products:
        if product is None:
            leaves.append(totals.pop(0))
        else:
            leaves.append(_contracted(kept.pop(0), kept.pop(0), product))
    return jax.tree.unflatten(jax.tree.structure(shapes), leaves)


def _with_results(traced: Any, results: Sequence[Any], **changes: Any) -> Any:
    """The traced program, made to give other variables as its results."""
    unlabelled = traced.jaxpr.debug_info.with_unknown_names()
    jaxpr = traced.jaxpr.replace(outvars=results, debug_info=unlabelled, **changes)
    return ClosedJaxpr(jaxpr, traced.consts)


def _hoisted(traced: Any) -> Any:
    """`traced`, with the products that depend on none of its arguments already computed."""
    varying = set(map(id, traced.jaxpr.invars))
    fixed = []  # the equations that depend on no argument
    known = []  # the variables that are computed before the loop
    kept = []  # the equations that stay in the loop
    for equation in traced.eqns:
        if equation.effects or not varying.isdisjoint(map(id, equation.invars)):
            varying.update(map(id, equation.outvars))
        else:
            fixed.append(equation)
            if equation.primitive.name in _HOISTED:
                known += equation.outvars
                continue
        kept.append(equation)
    before = _with_results(traced, known, invars=[], eqns=fixed, effects=frozenset())
    values = jaxpr_as_fun(before)()
    jaxpr = traced.jaxpr.replace(constvars=[*traced.jaxpr.constvars, *known], eqns=kept)
    return ClosedJaxpr(jaxpr, [*traced.consts, *values])


def _low_rank_product(result: Any, makers: dict[int, Any]) -> _Product | None:
    """The product of small factors that `result` is, if it is one."""
    maker = makers.get(id(result))
    order = tuple(range(result.aval.ndim))
    if maker and maker.primitive.name == "transpose":
        order = maker.params["permutation"]
        maker = makers.get(id(maker.invars[0]))
    if maker and maker.primitive.name == "dot_general":
        held = sum(factor.aval.size for factor in maker.invars)
        return _Product(maker, order) if _LOW_RANK * held <= result.aval.size else None
    return None


def _contracted(left: Array, right: Array, product: _Product) -> Array:
    """The sum of `product` over the first axis of its factors."""
    (result,) = product.equation.outvars
    contracted, batched = product.equation.params["dimension_numbers"]
    left = _as_rows(left, contracted[0], batched[0])
    right = _as_rows(right, contracted[1], batched[1])
    # Gradients come out transposed. XLA folds that in by swapping the factors, so this is plain.
    left, right = jax.lax.optimization_barrier((left, right.mT))
    total = jnp.matmul(left.mT, right.mT, preferred_element_type=result.aval.dtype)
    return total.reshape(result.aval.shape).transpose(product.order)


def _as_rows(factors: Array, contracted: Sequence[int], batched: Sequence[int]) -> Array:
    """As (batched, samples and contracted, free)."""
    leading = [[axis + 1 for axis in batched], [0, *(axis + 1 for axis in contracted)]]
    sizes = [math.prod(factors.shape[axis] for axis in axes) for axes in leading]
    moved = leading[0] + leading[1]
    return jnp.moveaxis(factors, moved, range(len(moved))).reshape(*sizes, -1)
