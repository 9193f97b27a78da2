"""A sum over samples, as a loop that does only what differs from one sample to the next."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun
from jaxtyping import Array, PyTree

#: A result this many times the size of its two factors is left as those until the loop ends.
_LOW_RANK = 4
#: Operations that XLA would store the result of anyway, so hoisting them costs no fusion.
_HOISTED = ("dot_general", "optimization_barrier")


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
    added = [result for result, product in zip(results, products, strict=True) if not product]
    factors = [factor for product in products if product for factor in product[0].invars]
    body = jaxpr_as_fun(_hoisted(_giving(traced, added + factors)))

    def add(totals: list[Array], sample: PyTree) -> tuple[list[Array], list[Array]]:
        made = body(*jax.tree.leaves(sample))
        return list(map(jnp.add, totals, made)), made[len(added) :]

    zeros = [jnp.zeros(result.aval.shape, result.aval.dtype) for result in added]
    totals, kept = map(iter, jax.lax.scan(add, zeros, arguments))
    leaves = [
        _contracted(next(kept), next(kept), *product) if product else next(totals)
        for product in products
    ]
    return jax.tree.unflatten(jax.tree.structure(shapes), leaves)


def _giving(traced: Any, results: Sequence[Any], **changes: Any) -> Any:
    unlabelled = traced.jaxpr.debug_info.with_unknown_names()
    jaxpr = traced.jaxpr.replace(outvars=results, debug_info=unlabelled, **changes)
    return ClosedJaxpr(jaxpr, traced.consts)


def _hoisted(traced: Any) -> Any:
    """`traced`, with the products that depend on none of its arguments already computed."""
    varying, fixed, kept, known = set(map(id, traced.jaxpr.invars)), [], [], []
    for equation in traced.eqns:
        if equation.effects or not varying.isdisjoint(map(id, equation.invars)):
            varying.update(map(id, equation.outvars))
        else:
            fixed.append(equation)
            if equation.primitive.name in _HOISTED:
                known += equation.outvars
                continue
        kept.append(equation)
    values = jaxpr_as_fun(_giving(traced, known, invars=[], eqns=fixed, effects=frozenset()))()
    jaxpr = traced.jaxpr.replace(constvars=[*traced.jaxpr.constvars, *known], eqns=kept)
    return ClosedJaxpr(jaxpr, [*traced.consts, *values])


def _low_rank_product(result: Any, makers: dict[int, Any]) -> tuple[Any, tuple[int, ...]] | None:
    """The product of small factors that `result` is, if any, and the order of its axes."""
    maker, order = makers.get(id(result)), tuple(range(result.aval.ndim))
    if maker and maker.primitive.name == "transpose":
        order = maker.params["permutation"]
        maker = makers.get(id(maker.invars[0]))
    if maker and maker.primitive.name == "dot_general":
        held = sum(factor.aval.size for factor in maker.invars)
        return (maker, order) if _LOW_RANK * held <= result.aval.size else None
    return None


def _contracted(left: Array, right: Array, product: Any, order: tuple[int, ...]) -> Array:
    """The sum of `product` over the first axis of its factors."""
    (result,), sides = product.outvars, zip(*product.params["dimension_numbers"], strict=True)
    left, right = (_as_rows(each, *axes) for each, axes in zip((left, right), sides, strict=True))
    # Gradients come out transposed. XLA folds that in by swapping the factors, so this is plain.
    left, right = jax.lax.optimization_barrier((left, right.mT))
    total = jnp.matmul(left.mT, right.mT, preferred_element_type=result.aval.dtype)
    return total.reshape(result.aval.shape).transpose(order)


def _as_rows(factors: Array, contracted: Sequence[int], batched: Sequence[int]) -> Array:
    """As (batched, samples and contracted, free)."""
    leading = [[axis + 1 for axis in batched], [0, *(axis + 1 for axis in contracted)]]
    sizes = [math.prod(factors.shape[axis] for axis in axes) for axes in leading]
    moved = leading[0] + leading[1]
    return jnp.moveaxis(factors, moved, range(len(moved))).reshape(*sizes, -1)
