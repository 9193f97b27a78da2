"""Puts a spec's equations in the form that the solver takes, or says why they have none."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import permutations
from typing import final

from banach import BanachError
from banach.physics import Condition, Physics, Term, derivative, expanded, order

_INSTEAD = "set `test_samples: 0` and `samples: 0` to learn from the equation with no solver"
_MOST_STEADY = 6


@final
@dataclass(frozen=True)
class Constraint:
    """A condition on a face, which decides one row of the state on one layer of nodes.

    Attributes:
        residual: It is zero on the face.
        value: The row's value on the face, if the condition gives it outright.
        axis: The index of the axis across the face, among those of space.
        face: The face's index along that axis: 0 or −1.
        row: The row of the state that it decides.
        layer: The index of the nodes where it does so. A second condition takes the next layer.
    """

    residual: Term
    value: Term | None
    axis: int
    face: int
    row: int
    layer: int


@final
@dataclass(frozen=True)
class Form:
    """A system for a state with a row for each output, and for each of its lower time derivatives.

    Attributes:
        physics: What it came from.
        rows: The output channel of each row, and the order of its derivative in time.
        terms: For each row, its rate of change. In a steady problem, the residual of its equation.
        initial: For each row, its initial value. A steady problem has none.
        constraints: The conditions on the faces.
    """

    physics: Physics
    rows: tuple[tuple[int, int], ...]
    terms: tuple[Term, ...]
    initial: tuple[Term, ...]
    constraints: tuple[Constraint, ...]


@lru_cache(maxsize=8)
def form_of(physics: Physics) -> Form:
    """The form of a system whose equations and conditions are known to be well posed."""
    rows = tuple(
        (channel, level)
        for channel, count in enumerate(physics.time_orders)
        for level in range(max(count, 1))
    )
    constraints = _constraints(physics, rows)
    if physics.time is None:
        return Form(physics, rows, _steady_terms(physics), (), constraints)
    given = {(c.channel, c.time_order): c.value for c in physics.conditions if c.kind == "initial"}
    terms = _rates(physics, physics.time)
    return Form(physics, rows, terms, tuple(filter(None, map(given.get, rows))), constraints)


def _unsolvable(reason: str) -> BanachError:
    return BanachError(f"this source's solver {reason}", hint=_INSTEAD)


def _rates(physics: Physics, time: str) -> tuple[Term, ...]:
    # A time derivative of a product, such as (rho*u)_t, must be written out to be solved for.
    equations = tuple(replace(each, residual=expanded(each.residual)) for each in physics.equations)
    written_out = replace(physics, equations=equations).rates
    terms: list[Term] = []
    for output, count, rate in zip(
        physics.outputs, physics.time_orders, physics.rates, strict=True
    ):
        rate = rate or written_out[output.channel]
        if rate is None:
            wanted = f"{output.name}_{time * max(count, 1)}"
            raise _unsolvable(
                f"needs an equation that gives {wanted} in terms of lower derivatives"
            )
        terms += [*(derivative(output, *[time] * level) for level in range(1, count)), rate]
    return tuple(terms)


def _steady_terms(physics: Physics) -> tuple[Term, ...]:
    """The residuals, ordered so that each is of as high an order as may be in its own output."""
    if len(physics.outputs) > _MOST_STEADY:
        raise _unsolvable(f"takes at most {_MOST_STEADY} steady equations")

    def total_order(residuals: tuple[Term, ...]) -> int:
        return sum(order(each, channel=channel) for channel, each in enumerate(residuals))

    terms = max(permutations(each.residual for each in physics.equations), key=total_order)
    orders = {order(term, axis, own) for own, term in enumerate(terms) for axis in physics.space}
    if len(physics.space) > 1 and not orders <= {2, 4}:
        raise _unsolvable("needs steady equations of order 2 or 4 along every axis")
    return terms


def _constraints(physics: Physics, rows: tuple[tuple[int, int], ...]) -> tuple[Constraint, ...]:
    on_faces = [each for each in physics.conditions if each.kind != "initial"]
    constraints: list[Constraint] = []
    for condition in sorted(on_faces, key=lambda each: order(each.residual, each.axis)):
        others = set(physics.space) - {condition.axis}
        if any(order(condition.residual, axis) > 0 for axis in others):
            raise _unsolvable(f"takes no derivative along a face, as {condition.name} has")
        axis, face = physics.space.index(str(condition.axis)), -condition.side
        for level, residual, value in _in_time(physics, condition):
            row = rows.index((condition.channel, level))
            taken = sum((c.axis, c.face, c.row) == (axis, face, row) for c in constraints)
            layer = -1 - taken if condition.side else taken
            constraints.append(Constraint(residual, value, axis, face, row, layer))
    return tuple(constraints)


def _in_time(physics: Physics, condition: Condition) -> list[tuple[int, Term, Term | None]]:
    """A condition and its time derivatives, each with the derivative of the output that it sets."""
    time, counts = physics.time, physics.time_orders
    residual, value = condition.residual, condition.value
    if time is None:
        return [(0, residual, value)]
    first = order(residual, time, condition.channel)
    found = []
    for level in range(first, max(counts[condition.channel], first + 1)):
        if any(order(residual, time, each) >= max(n, 1) for each, n in enumerate(counts)):
            raise _unsolvable(f"takes no time derivative as high as that of {condition.name}")
        found.append((level, residual, value))
        residual, value = derivative(residual, time), value and derivative(value, time)
    return found
