"""A system of equations with its conditions, parsed and checked."""

from dataclasses import dataclass, field
from typing import Literal, final

from banach.errors import Key
from banach.physics.calculus import derivative, order, solved_for
from banach.physics.terms import Output, Term, summands

#: The key of the conditions that hold wherever no others are given.
REST = "boundary"

ConditionKind = Literal["initial", "dirichlet", "neumann", "robin"]


@final
@dataclass(frozen=True)
class Equation:
    """One scalar equation, `residual = 0`.

    Attributes:
        name: What logs call it: `equation`, or `equation 2` in a system.
        residual: Its left side minus its right.
        key: Where the spec has it.
    """

    name: str
    residual: Term
    key: Key = field(default=(), compare=False)

    @property
    def terms(self) -> tuple[Term, ...]:
        """The terms whose sum is the residual."""
        return summands(self.residual)


@final
@dataclass(frozen=True, kw_only=True)
class Condition:
    """One scalar condition, `residual = 0`, on a part of the boundary.

    Attributes:
        name: What logs call it, such as `x_min: u`.
        boundary: A face such as `x_min`. On a mesh it may also be a tag, or `boundary` for all
            that no other condition names.
        axis: The axis across a face. It is None for any other boundary.
        side: 0 for the lower face, and 1 for the upper.
        kind: `initial` and `dirichlet` give a value. `neumann` holds only derivatives of the
            output, and `robin` is any other relation.
        channel: The output channel that it constrains. Of several, the most differentiated.
        residual: Its left side minus its right.
        value: What an `initial` or `dirichlet` condition gives. It holds no output.
        time_order: The time derivative that `value` is of: 1 for the `u_t` of a wave.
        key: Where the spec has it.
    """

    name: str
    boundary: str
    axis: str | None
    side: int
    kind: ConditionKind
    channel: int
    residual: Term
    value: Term | None = None
    time_order: int = 0
    key: Key = field(default=(), compare=False)

    @property
    def terms(self) -> tuple[Term, ...]:
        """The terms whose sum is the residual."""
        return summands(self.residual)


@final
@dataclass(frozen=True, kw_only=True)
class Physics:
    """What a spec's `physics` section says of the output.

    Attributes:
        outputs: The unknowns, one for each output channel.
        equations: As many as there are unknowns, or none.
        conditions: The initial and boundary conditions.
        time: The axis of time, if there is one.
        space: The other axes, in the domain's order.
    """

    outputs: tuple[Output, ...]
    equations: tuple[Equation, ...]
    conditions: tuple[Condition, ...]
    time: str | None
    space: tuple[str, ...]

    def order(self, axis: str | None = None, channel: int | None = None) -> int:
        """The equations' highest order: in all, or along one axis, or in one output channel."""
        return max([0, *(order(each.residual, axis, channel) for each in self.equations)])

    @property
    def time_orders(self) -> tuple[int, ...]:
        """Each output channel's order in time, which is its number of initial conditions."""
        return tuple(self.order(self.time, u.channel) if self.time else 0 for u in self.outputs)

    @property
    def rates(self) -> tuple[Term | None, ...]:
        """For each output channel of order k in time, the F of `∂ᵏu/∂tᵏ = F`, in divergence form.

        It is None if no equation gives that derivative in terms of lower ones.
        """
        return tuple(self._rate(unknown) for unknown in self.outputs)

    def _rate(self, unknown: Output) -> Term | None:
        orders = self.time_orders
        if self.time is None or orders[unknown.channel] == 0:
            return None
        highest = derivative(unknown, *[self.time] * orders[unknown.channel])
        for equation in self.equations:
            rate = solved_for(equation.residual, highest)
            if rate is not None and all(
                order(rate, self.time, channel) < max(limit, 1)
                for channel, limit in enumerate(orders)
            ):
                return rate
        return None
