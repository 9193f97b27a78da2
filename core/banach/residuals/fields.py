"""The values of terms on a grid, for one input and one output."""

from collections.abc import Callable
from typing import final

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from banach.geometry.repeating import repeated
from banach.geometry.sampled import Sampled
from banach.operator.discretisation import Network
from banach.physics.calculus import expanded
from banach.physics.conditions import unknowns_in
from banach.physics.terms import Coordinate, Derivative, Input, Output, Term, evaluate, walk


@final
class Fields:
    """Gives any term's values at the points of the output's grid. Each is computed once.

    Args:
        function: The input, which may have fewer axes than the output.
        output: The output, on a grid.
        differentiate: Gives the values of a derivative, from these fields.
        network: What the output came from, if it was an operator's.
    """

    def __init__(
        self,
        function: Sampled,
        output: Sampled,
        differentiate: "Callable[[Derivative, Fields], Array]",
        network: Network | None = None,
    ) -> None:
        self.grid = output.grid
        self.dtype = output.values.dtype
        self.network = network
        self._inputs = repeated(function, self.grid).values.astype(self.dtype)
        self._outputs = output.values
        self._differentiate = differentiate
        self._known: dict[Term, Array] = {}

    def __call__(self, term: Term) -> Float[Array, "*shape"]:
        value = evaluate(term, self._leaf, jnp)
        return jnp.broadcast_to(jnp.asarray(value, self.dtype), self.grid.shape)

    def slopes(self, term: Term) -> dict[Term, Array]:
        """The term's derivative in each output, and in each derivative of one, at every point.

        These are the coefficients of its linear part. They hold no gradient, and are in units in
        which every axis has the length one. A coefficient inside a flux counts as constant,
        since its own slope has no bound at a jump.
        """
        in_full, written = expanded(term), set(walk(term))

        def total(unknowns: list[Array]) -> Array:
            given = dict(zip(names, unknowns, strict=True))

            def value_of(leaf: Term) -> Array | float:
                if leaf in given:
                    return given[leaf]
                return 0.0 if isinstance(leaf, Derivative) and leaf not in written else self(leaf)

            return jnp.sum(evaluate(in_full, value_of, jnp))

        names = unknowns_in(term)
        found = jax.grad(total)([jax.lax.stop_gradient(self(name)) for name in names])
        lengths = {axis.name: axis.length for axis in self.grid.domain.axes}
        slopes = {}
        for name, slope in zip(names, found, strict=True):
            for axis in name.axes if isinstance(name, Derivative) else ():
                slope = slope / lengths[axis]
            slopes[name] = jax.lax.stop_gradient(slope)
        return slopes

    def _leaf(self, term: Term) -> Array:
        match term:
            case Input():
                return self._inputs[term.channel]
            case Output():
                return self._outputs[term.channel]
            case Coordinate():
                index = self.grid.domain.names.index(term.axis)
                trailing = [1] * (len(self.grid.shape) - index - 1)
                line = self.grid.coordinates_along(index).reshape(-1, *trailing)
                return jnp.asarray(line, self.dtype)
        assert isinstance(term, Derivative), "on a box, the normal is a number"
        if term not in self._known:
            self._known[term] = self._differentiate(term, self)
        return self._known[term]
