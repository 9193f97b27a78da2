"""An operator's size as Lanthaler and Stuart count it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Literal, jaxprs_in_params

from banach.geometry.sampled import Sampled
from banach.model.building import split_weights
from banach.operator.operator import Operator
from banach.spaces.types import Field
from banach.spec.model import Spec

_PRODUCTS = ("dot_general", "conv_general_dilated")


@final
@dataclass(frozen=True)
class Complexity:
    #: Non-zero weights and biases, with a complex number as two. Bases and normalisers are free.
    size: int
    #: The most weight matrices that a value passes through.
    depth: int
    #: Points of the training grid, if the network acts on a field, as an FNO does. Its cost in
    #: the theory is then not its size alone.
    grid_points: int | None

    def rows(self) -> list[tuple[str, int]]:
        rows = {"non-zero weights": self.size, "depth": self.depth, "grid points": self.grid_points}
        return [(name, count) for name, count in rows.items() if count is not None]


def complexity(spec: Spec, operator: Operator, *, trained: bool = True) -> Complexity:
    """Before training, every weight counts as non-zero."""
    weights = split_weights(operator)[0]
    if not spec.approximator.trainable:  # what is solved for stands in for a network's weights
        solved = eqx.filter(operator.approximator, eqx.is_inexact_array)
        weights = eqx.tree_at(lambda each: each.approximator, weights, solved, is_leaf=_is_none)
    parts = [
        part
        for leaf in map(np.asarray, jax.tree.leaves(weights))
        for part in ((leaf.real, leaf.imag) if np.iscomplexobj(leaf) else (leaf,))
    ]
    mesh = operator.sampling.input
    example = Sampled(jnp.zeros((spec.problem.input.channels, *mesh.shape)), mesh)
    traced = jax.make_jaxpr(
        lambda weights: eqx.combine(weights, operator)(example, operator.sampling.output)
    )(weights)
    results = _followed(traced.jaxpr, [_Value(0, is_weight=True)] * len(traced.in_avals))
    return Complexity(
        size=sum(int(np.count_nonzero(part)) if trained else part.size for part in parts),
        depth=max(value.depth for value in results),
        grid_points=mesh.size if isinstance(spec.types[1], Field) else None,
    )


def _is_none(node: object) -> bool:
    return node is None


class _Value(NamedTuple):
    depth: int = 0
    #: Whether it is made of weights alone, as their transpose is.
    is_weight: bool = False


def _followed(jaxpr: Any, arguments: Sequence[_Value]) -> list[_Value]:
    """The results of a traced program. The body of a loop counts once."""
    known = dict(zip(reversed(jaxpr.invars), reversed(arguments), strict=False))

    def read(variables: Sequence[Any]) -> list[_Value]:
        return [_Value(-1) if isinstance(v, Literal) else known.get(v, _Value()) for v in variables]

    for equation in jaxpr.eqns:
        given = read(equation.invars)
        inner = [_followed(each, given) for each in jaxprs_in_params(equation.params)]
        inner = [results for results in inner if len(results) == len(equation.outvars)]
        given = [value for value in given if value.depth >= 0]
        depth = max((value.depth for value in given), default=0)
        are_weights = [value.is_weight for value in given]
        is_layer = (
            equation.primitive.name in _PRODUCTS and any(are_weights) and not all(are_weights)
        )
        made = [_Value(depth + is_layer, bool(given) and all(are_weights))] * len(equation.outvars)
        if inner:
            made = [max(branches) for branches in zip(*inner, strict=True)]
        known.update(zip(equation.outvars, made, strict=True))
    return read(jaxpr.outvars)
