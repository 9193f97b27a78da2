"""Integrates a system by parts, or says why that cannot be done."""

from dataclasses import dataclass
from itertools import permutations
from typing import final

from banach import BanachError
from banach.physics import (
    Condition,
    Derivative,
    Equation,
    Number,
    Physics,
    Product,
    Sum,
    Term,
    add,
    derivative,
    expanded,
    multiply,
    order,
    walk,
)

_MOST_EQUATIONS = 6


@final
@dataclass(frozen=True)
class Balance:
    """An equation as div(flux) + source = 0, in which no derivative is above the first.

    Attributes:
        name: The equation's.
        flux: One term for each axis.
        source: All that is not in the divergence.
    """

    name: str
    flux: tuple[Term, ...]
    source: Term


def balances_of(physics: Physics) -> tuple[Balance, ...]:
    """The equations, in the order of the outputs that they decide.

    Raises:
        BanachError: Unless the system is steady and of second order, with a condition for each
            output on each part of the boundary.
    """
    if physics.time is not None or len(physics.outputs) > _MOST_EQUATIONS:
        raise BanachError(
            f"the weak form takes up to {_MOST_EQUATIONS} steady equations",
            hint="for an equation in time, give the output on a grid",
        )
    for conditions in by_boundary(physics).values():
        _check_conditions(conditions, len(physics.outputs))
    for equations in permutations(physics.equations):
        if all(order(each.residual, channel=own) == 2 for own, each in enumerate(equations)):
            return tuple(_balance(each, physics.space) for each in equations)
    raise BanachError(
        "the weak form needs an equation of order 2 in each output, since the cells are linear",
        hint="for a higher order, give a second derivative a channel and an equation of its own",
    )


def by_boundary(physics: Physics) -> dict[str, list[Condition]]:
    """The conditions on each part of the boundary."""
    parts: dict[str, list[Condition]] = {}
    for condition in physics.conditions:
        parts.setdefault(condition.boundary, []).append(condition)
    return parts


def _check_conditions(conditions: list[Condition], outputs: int) -> None:
    boundary = conditions[0].boundary
    if len(conditions) != outputs:
        raise BanachError(
            f"too {'few' if len(conditions) < outputs else 'many'} conditions on {boundary}: "
            f"expected {outputs}, one for each output, found {len(conditions)}"
        )
    for condition in conditions:
        highest = _highest(condition.residual)
        if highest != (1 if condition.value is None else 0) or order(condition.residual) < highest:
            raise BanachError(
                f"expected {condition.name} to give one output's value or its first derivatives",
                hint="write a flux as in u_n = 0, and a value with no derivative of an input",
            )
    given = {each.channel for each in conditions if each.value is not None}
    for channel in set(range(outputs)) - given:
        if all(order(each.residual, channel=channel) < 1 for each in conditions):
            raise BanachError(
                f"the conditions on {boundary} give neither the value nor a flux of one output",
                hint="the weak form needs one condition on each output, and not two on the same",
            )


def _highest(term: Term) -> int:
    """The order of the highest derivative, of an input or an output."""
    leaves = (each for each in walk(expanded(term)) if isinstance(each, Derivative))
    return max((len(leaf.axes) for leaf in leaves), default=0)


def _balance(equation: Equation, space: tuple[str, ...]) -> Balance:
    fluxes: dict[str, list[Term]] = {axis: [] for axis in space}
    sources: list[Term] = []

    def collect(factor: Term, term: Term) -> None:
        """Share factor × term between the flux and the source."""
        if _highest(term) < 2:
            sources.append(multiply(factor, term))
        elif isinstance(term, Sum):
            for each in term.terms:
                collect(factor, each)
        elif isinstance(term, Product):
            highest = max(term.factors, key=_highest)
            others = list(term.factors)
            others.remove(highest)
            collect(multiply(factor, *others), highest)
        elif isinstance(term, Derivative):
            # c ∂F = ∂(c F) − F ∂c
            axis, *rest = term.axes
            flux = derivative(term.operand, *rest)
            fluxes[axis].append(multiply(factor, flux))
            sources.append(multiply(Number(-1.0), flux, derivative(factor, axis)))
        else:
            sources.append(term)

    collect(Number(1.0), equation.residual)
    flux, source = tuple(expanded(add(*fluxes[axis])) for axis in space), expanded(add(*sources))
    if max(map(_highest, (*flux, source))) > 1:
        raise BanachError(
            f"{equation.name} cannot be integrated by parts down to first derivatives",
            hint="write its second derivatives as a divergence, as in div(k*grad(u))",
        )
    return Balance(equation.name, flux, source)
