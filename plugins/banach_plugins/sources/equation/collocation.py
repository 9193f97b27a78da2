"""The equations at the solver's nodes, for one input."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from banach.geometry import Floats
from banach.physics import (
    Coordinate,
    Derivative,
    Input,
    Output,
    Term,
    evaluate,
    expanded,
    has_output,
    linear_parts,
    walk,
)
from banach_plugins.sources.equation.forms import Constraint, Form
from banach_plugins.sources.equation.nodes import Nodes

_NEWTON_STEPS = 5


@final
class Collocation(eqx.Module):
    """Evaluates terms on a state, which has the shape (row, *nodes).

    Attributes:
        form: The system.
        nodes: The nodes along each axis of space.
        span: The first and last time.
        derivatives: For each axis, the matrices of its first derivative, its second, and so on.
        inputs: Each input channel, of shape (time, *nodes). Its times are evenly spaced over
            `span`. It has one entry along any axis that it lacks.
    """

    form: Form = eqx.field(static=True)
    nodes: tuple[Nodes, ...] = eqx.field(static=True)
    span: tuple[float, float] = eqx.field(static=True)
    derivatives: tuple[tuple[Array, ...], ...]
    inputs: tuple[Array, ...]

    @classmethod
    def of(
        cls,
        form: Form,
        nodes: tuple[Nodes, ...],
        span: tuple[float, float],
        inputs: Sequence[Floats],
    ) -> "Collocation":
        return cls(form, nodes, span, _derivatives(form, nodes), tuple(map(jnp.asarray, inputs)))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(each.count for each in self.nodes)

    @property
    def free(self) -> Floats:
        """One where the equations decide the state, and zero where a condition does."""
        mask = np.ones((len(self.form.rows), *self.shape))
        for constraint in self.form.constraints:
            mask[_place(constraint)] = 0
        return mask

    def rates(self, time: Any, state: Array) -> Array:
        """The state's rate of change, which is zero where a condition decides the state."""
        return jnp.asarray(
            self.free * self.values(self.form.terms, time, self.constrained(time, state))
        )

    def values(self, terms: Sequence[Term], time: Any, state: Array) -> Array:
        """Some terms at all nodes, of shape (term, *nodes)."""
        return jnp.stack([self.value(term, time, state) for term in terms])

    def value(
        self,
        term: Term,
        time: Any,
        state: Array,
        on: Constraint | None = None,
        nudges: Mapping[Term, Any] | None = None,
    ) -> Array:
        """One term at all nodes, or only `on` a constraint's face.

        `nudges` are added to the outputs or derivatives that they name, to find their coefficients.
        """
        space = self.form.physics.space

        def value_of(leaf: Term) -> Any:
            bare, axes = (leaf.operand, leaf.axes) if isinstance(leaf, Derivative) else (leaf, ())
            in_time = sum(axis not in space for axis in axes)
            if isinstance(bare, Coordinate | Input | Output):
                values = self._bare(bare, in_time, time, state)
            elif in_time:
                return self.value(expanded(leaf), time, state, on)
            else:
                values = self.value(bare, time, state)
            for index, axis in enumerate(space):
                face = on.face if on and on.axis == index else None
                values = self._along(values, index, axes.count(axis), face)
            return values + (nudges or {}).get(leaf, 0.0)

        shape = [1 if on and on.axis == index else n for index, n in enumerate(self.shape)]
        return jnp.broadcast_to(evaluate(term, value_of, jnp), shape).astype(state.dtype)

    def constrained(self, time: Any, state: Array) -> Array:
        """The state, with the values that the conditions decide."""
        state = self.with_given_values(time, state)
        relations = [each for each in self.form.constraints if each.value is None]
        for axis in sorted({each.axis for each in relations}):
            state = self._solved_for([c for c in relations if c.axis == axis], time, state)
        # A given value also holds in a corner that it shares with another kind of condition.
        return self.with_given_values(time, state) if relations else state

    def with_given_values(self, time: Any, state: Array) -> Array:
        """The state, with the values that Dirichlet conditions give."""
        for each in self.form.constraints:
            if each.value is not None:
                values = self.value(each.value, time, state, each)
                state = state.at[_place(each)].set(values.squeeze(each.axis))
        return state

    def _solved_for(self, relations: list[Constraint], time: Any, state: Array) -> Array:
        """Newton's method for the conditions across one axis, each line of nodes by itself."""

        def with_layers(layers: list[Array]) -> Array:
            changed = state
            for each, layer in zip(relations, layers, strict=True):
                changed = changed.at[_place(each)].set(layer)
            return changed

        def residuals(layers: list[Array]) -> list[Array]:
            changed = with_layers(layers)
            return [self.value(c.residual, time, changed, c).squeeze(c.axis) for c in relations]

        is_linear = not any(has_output(linear_parts(c.residual)[1]) for c in relations)
        # A nonlinear condition may have several roots, and the one near the interior is meant.
        inward = [replace(c, layer=c.layer + 2 * c.face + 1) for c in relations]
        layers = [state[_place(each)] for each in inward]
        if is_linear:
            return with_layers(_newton_step(residuals, layers))
        step = partial(_newton_step, residuals)
        return with_layers(jax.lax.fori_loop(0, _NEWTON_STEPS, lambda _, x: step(x), layers))

    def _bare(
        self, leaf: Coordinate | Input | Output, in_time: int, time: Any, state: Array
    ) -> Array:
        space = self.form.physics.space
        if isinstance(leaf, Output):
            return state[self.form.rows.index((leaf.channel, in_time))]
        if isinstance(leaf, Input):
            at_time: Callable[[Any], Array] = lambda t: self._input(leaf.channel, t)  # noqa: E731
            for _ in range(in_time):
                at_time = jax.jacfwd(at_time)
            return at_time(time)
        if leaf.axis not in space:
            return jnp.full([1] * len(space), time)
        return jnp.asarray(np.ix_(*(n.positions for n in self.nodes))[space.index(leaf.axis)])

    def _input(self, channel: int, time: Any) -> Array:
        """An input at one time, by the cubic through its four nearest."""
        table = self.inputs[channel]
        if len(table) == 1:
            return table[0]
        place = (time - self.span[0]) / (self.span[1] - self.span[0]) * (len(table) - 1)
        first = jnp.clip(jnp.floor(place) - 1, 0, len(table) - 4)
        a, b, c, d = (place - first - index for index in range(4))
        weights = jnp.stack([-b * c * d / 6, a * c * d / 2, -a * b * d / 2, a * b * c / 6])
        return jnp.tensordot(weights, jax.lax.dynamic_slice_in_dim(table, first.astype(int), 4), 1)

    def _along(self, values: Array, axis: int, count: int, face: int | None) -> Array:
        """The derivative of order `count` along one axis: everywhere, or on one of its faces."""
        if count == 0:
            return values if face is None else jax.lax.index_in_dim(values, face, axis)
        matrix = self.derivatives[axis][count - 1]
        return along(matrix if face is None else matrix[face][None], values, axis)


def along(matrix: Array, values: Array, axis: int) -> Array:
    """A matrix applied to every line of `values` along one axis."""
    return jnp.moveaxis(jnp.tensordot(matrix, values, (1, axis)), 0, axis)


def _place(constraint: Constraint) -> tuple[Any, ...]:
    """The index of the values that a constraint decides."""
    return constraint.row, *[slice(None)] * constraint.axis, constraint.layer


def _newton_step(
    residuals: Callable[[list[Array]], list[Array]], layers: list[Array]
) -> list[Array]:
    """One step for a few unknowns at each point of a face, by Gauss–Jordan elimination."""
    count = len(layers)
    found, slope = jax.linearize(residuals, layers)
    columns = [
        slope([jnp.full_like(layer, float(i == j)) for i, layer in enumerate(layers)])
        for j in range(count)
    ]
    rows = [jnp.stack([*(column[i] for column in columns), found[i]]) for i in range(count)]
    for i in range(count):
        pivot = rows[i] / rows[i][i]
        rows = [pivot if j == i else row - row[i] * pivot for j, row in enumerate(rows)]
    return [layer - row[-1] for layer, row in zip(layers, rows, strict=True)]


@lru_cache(maxsize=16)
def _derivatives(form: Form, nodes: tuple[Nodes, ...]) -> tuple[tuple[Array, ...], ...]:
    terms = (*form.terms, *form.initial, *(each.residual for each in form.constraints))
    found = [
        leaf for term in terms for leaf in walk(expanded(term)) if isinstance(leaf, Derivative)
    ]
    matrices = []
    for line in nodes:
        highest = max((leaf.axes.count(line.axis.name) for leaf in found), default=0)
        powers = [np.linalg.matrix_power(line.derivative, k + 1) for k in range(highest)]
        matrices.append(tuple(map(jnp.asarray, powers)))
    return tuple(matrices)
