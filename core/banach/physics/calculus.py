"""Derivatives of terms, and the parts in which a term is linear."""

from collections.abc import Callable

from banach.errors import BanachError
from banach.physics.terms import (
    ONE,
    ZERO,
    Call,
    Coordinate,
    Derivative,
    Input,
    Normal,
    Number,
    Output,
    Power,
    Product,
    Sum,
    Term,
    add,
    call,
    check_size,
    has_output,
    multiply,
    operands,
    power,
    subtract,
    walk,
)

MAX_ORDER = 6

#: The derivative of each function of one argument.
_SLOPES: dict[str, Callable[[Term], Term]] = {
    "sin": lambda x: call("cos", x),
    "cos": lambda x: multiply(Number(-1.0), call("sin", x)),
    "tan": lambda x: power(call("cos", x), Number(-2.0)),
    "asin": lambda x: power(subtract(ONE, multiply(x, x)), Number(-0.5)),
    "acos": lambda x: multiply(Number(-1.0), _SLOPES["asin"](x)),
    "atan": lambda x: power(add(ONE, multiply(x, x)), Number(-1.0)),
    "sinh": lambda x: call("cosh", x),
    "cosh": lambda x: call("sinh", x),
    "tanh": lambda x: subtract(ONE, power(call("tanh", x), Number(2.0))),
    "exp": lambda x: call("exp", x),
    "log": lambda x: power(x, Number(-1.0)),
    "sqrt": lambda x: multiply(Number(0.5), power(x, Number(-0.5))),
    "abs": lambda x: call("sign", x),
    "sign": lambda x: ZERO,
}


def derivative(term: Term, *axes: str) -> Term:
    """The derivative along each of `axes` in turn, in divergence form.

    Sums are split and numbers are taken out, but a product of fields stays whole.
    """
    for axis in axes:
        term = _kept_whole(term, axis)
    if order(term) > MAX_ORDER:
        raise BanachError(
            f"expected derivatives of order {MAX_ORDER} or less",
            hint="give a lower derivative an output channel, and an equation of its own",
        )
    return term


def expanded(term: Term) -> Term:
    """The same term, in which each derivative acts on a bare input or output."""
    if not isinstance(term, Derivative):
        return _rebuilt(term, [expanded(operand) for operand in operands(term)])
    result = expanded(term.operand)
    for axis in term.axes:
        result = _by_chain_rule(result, axis)
        check_size(result)
    return result


def order(term: Term, axis: str | None = None, channel: int | None = None) -> int:
    """The highest order of a derivative of the output in a term, or −1 if it has no output.

    Args:
        term: The term.
        axis: Count only derivatives along this axis.
        channel: Count only derivatives of this output channel.
    """
    if isinstance(term, Output):
        return 0 if channel in (None, term.channel) else -1
    inner = max((order(operand, axis, channel) for operand in operands(term)), default=-1)
    if isinstance(term, Derivative) and inner >= 0:
        return inner + (len(term.axes) if axis is None else term.axes.count(axis))
    return inner


def linear_parts(term: Term) -> tuple[dict[Term, Term], Term]:
    """Split a term into Σ coefficient × (an output or its derivative), and the rest.

    Returns:
        The coefficients, which hold no output, by what they multiply. Then the rest, which holds
        the nonlinear terms and those with no output.
    """
    return _linear_parts(expanded(term))


def solved_for(term: Term, target: Term) -> Term | None:
    """The F for which `term = 0` reads `target = F`, or None if it is not linear in `target`."""
    parts = _affine_in(term, target)
    if parts is None or parts[0] == ZERO:
        return None
    coefficient, rest = parts
    return multiply(Number(-1.0), power(coefficient, Number(-1.0)), rest)


def substituted(term: Term, values: dict[Term, Term]) -> Term:
    """A term with some parts replaced. No derivative may act on those parts."""
    if term in values:
        return values[term]
    return _rebuilt(term, [substituted(operand, values) for operand in operands(term)])


def _rebuilt(term: Term, inner: list[Term]) -> Term:
    """The same operation on other operands."""
    match term:
        case Sum():
            return add(*inner)
        case Product():
            return multiply(*inner)
        case Power():
            return power(*inner)
        case Call(function, _):
            return call(function, *inner)
        case Derivative(_, axes):
            return Derivative(inner[0], axes)
    return term


def _varies_as_a_field(term: Term, axis: str) -> bool:
    """Whether a term holds a function that varies along `axis`, and has no formula."""
    return any(
        isinstance(each, Output) or (isinstance(each, Input) and axis in each.axes)
        for each in walk(term)
    )


def _kept_whole(term: Term, axis: str) -> Term:
    if any(isinstance(each, Normal) for each in walk(term)):
        raise BanachError("the normal has no derivative", hint="differentiate first, as in u_n")
    if not _varies_as_a_field(term, axis):
        return _by_chain_rule(expanded(term), axis)
    match term:
        case Sum(terms):
            return add(*(_kept_whole(each, axis) for each in terms))
        case Product((Number() as number, *rest)):
            return multiply(number, _kept_whole(multiply(*rest), axis))
        case Derivative(operand, axes):
            return Derivative(operand, tuple(sorted((*axes, axis))))
    return Derivative(term, (axis,))


def _by_chain_rule(term: Term, axis: str) -> Term:
    """The derivative of a term that is already expanded."""
    if isinstance(term, Input | Output | Derivative):
        return _kept_whole(term, axis) if _varies_as_a_field(term, axis) else ZERO
    slopes = [_by_chain_rule(operand, axis) for operand in operands(term)]
    if all(slope == ZERO for slope in slopes):
        return ONE if term == Coordinate(axis) else ZERO
    match term:
        case Product(factors):
            return add(
                *(
                    multiply(*factors[:index], slope, *factors[index + 1 :])
                    for index, slope in enumerate(slopes)
                )
            )
        case Power(base, exponent):
            by_base = multiply(exponent, power(base, subtract(exponent, ONE)), slopes[0])
            if slopes[1] == ZERO:
                return by_base
            return add(by_base, multiply(term, call("log", base), slopes[1]))
        case Call(function, (argument,)):
            return multiply(_SLOPES[function](argument), slopes[0])
        case Call(function, (first, second)):
            # The maximum is (a + b + |a − b|) / 2, and the minimum has the other sign.
            sign = Number(1.0 if function == "maximum" else -1.0)
            gap = multiply(sign, call("sign", subtract(first, second)), subtract(*slopes))
            return multiply(Number(0.5), add(*slopes, gap))
    return add(*slopes)


def _linear_parts(term: Term) -> tuple[dict[Term, Term], Term]:
    if not has_output(term):
        return {}, term
    match term:
        case Output() | Derivative():
            return {term: ONE}, ZERO
        case Sum(terms):
            parts = [_linear_parts(each) for each in terms]
            coefficients: dict[Term, Term] = {}
            for found, _ in parts:
                for unknown, coefficient in found.items():
                    coefficients[unknown] = add(coefficients.get(unknown, ZERO), coefficient)
            kept = {unknown: value for unknown, value in coefficients.items() if value != ZERO}
            return kept, add(*(rest for _, rest in parts))
        case Product(factors) if sum(map(has_output, factors)) == 1:
            scale = multiply(*(factor for factor in factors if not has_output(factor)))
            found, rest = _linear_parts(next(filter(has_output, factors)))
            scaled = {unknown: multiply(scale, value) for unknown, value in found.items()}
            return scaled, multiply(scale, rest)
    return {}, term


def _affine_in(term: Term, target: Term) -> tuple[Term, Term] | None:
    """The a and b of `term = a × target + b`, neither of which holds `target`."""
    if term == target:
        return ONE, ZERO
    if target not in walk(term):
        return ZERO, term
    if isinstance(term, Sum):
        parts = [part for each in term.terms if (part := _affine_in(each, target))]
        if len(parts) == len(term.terms):
            return add(*(a for a, _ in parts)), add(*(b for _, b in parts))
    if isinstance(term, Product):
        holding = [factor for factor in term.factors if target in walk(factor)]
        inner = _affine_in(holding[0], target)
        if len(holding) == 1 and inner:
            scale = multiply(*(factor for factor in term.factors if factor not in holding))
            return multiply(scale, inner[0]), multiply(scale, inner[1])
    return None
