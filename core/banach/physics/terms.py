"""The tree that a scalar formula is parsed to, and its value.

Build terms with `add`, `multiply`, `power` and `call`. They fold numbers and flatten nested sums
and products, so that the rest of the code meets only one form of each formula.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from operator import add as _plus, mul as _times
from types import ModuleType
from typing import Any, TypeAlias, final

from banach.errors import BanachError

MAX_SIZE = 5000


@final
@dataclass(frozen=True)
class Number:
    """A finite real number."""

    value: float


@final
@dataclass(frozen=True)
class Coordinate:
    """The position along one axis of the output's domain, in that axis's units."""

    axis: str


@final
@dataclass(frozen=True)
class Normal:
    """One component of a mesh's outward unit normal."""

    axis: str


@final
@dataclass(frozen=True)
class Input:
    """A channel of the input. It varies along its `axes`, and is constant along any other."""

    name: str
    channel: int
    axes: tuple[str, ...] = ()


@final
@dataclass(frozen=True)
class Output:
    """A channel of the output, which is an unknown of the equations."""

    name: str
    channel: int


@final
@dataclass(frozen=True)
class Derivative:
    """A partial derivative. `axes` is sorted, and names an axis once for each order along it.

    The operand may be any term, so the flux of `(a*u_x)_x` is kept whole.
    """

    operand: "Term"
    axes: tuple[str, ...]


@final
@dataclass(frozen=True)
class Sum:
    """Two or more terms added."""

    terms: tuple["Term", ...]


@final
@dataclass(frozen=True)
class Product:
    """Two or more terms multiplied. Only the first may be a number."""

    factors: tuple["Term", ...]


@final
@dataclass(frozen=True)
class Power:
    """A power. A quotient is a product with a power of −1."""

    base: "Term"
    exponent: "Term"


@final
@dataclass(frozen=True)
class Call:
    """One of the `FUNCTIONS`, by its name in NumPy."""

    function: str
    arguments: tuple["Term", ...]


Term: TypeAlias = (
    Number | Coordinate | Normal | Input | Output | Derivative | Sum | Product | Power | Call
)

ZERO = Number(0.0)
ONE = Number(1.0)

_IN_MATH = "sin cos tan asin acos atan sinh cosh tanh exp log sqrt"
#: Each function's name in NumPy, with its value for plain numbers.
FUNCTIONS: dict[str, Callable[..., float]] = {
    **{name: getattr(math, name) for name in _IN_MATH.split()},
    "abs": abs,
    "sign": lambda value: float((value > 0) - (value < 0)),
    "minimum": min,
    "maximum": max,
}


def add(*terms: Term) -> Term:
    """The sum, with like terms collected."""
    coefficients: dict[Term, float] = {}
    for term in terms:
        for summand in summands(term):
            coefficient, rest = _coefficient_of(summand)
            coefficients[rest] = coefficients.get(rest, 0.0) + coefficient
    kept = [multiply(Number(value), rest) for rest, value in coefficients.items() if value != 0]
    if len(kept) > 1:
        return Sum(tuple(kept))
    return kept[0] if kept else ZERO


def subtract(left: Term, right: Term) -> Term:
    return add(left, multiply(Number(-1.0), right))


def multiply(*factors: Term) -> Term:
    """The product. A number that multiplies a sum is taken into each of its terms."""
    coefficient = 1.0
    others: list[Term] = []
    for factor in factors:
        for each in factor.factors if isinstance(factor, Product) else (factor,):
            if isinstance(each, Number):
                coefficient *= each.value
            else:
                others.append(each)
    number = _folded(float, coefficient)
    if coefficient == 0 or not others:
        return number
    if coefficient == 1:
        return Product(tuple(others)) if len(others) > 1 else others[0]
    if len(others) == 1 and isinstance(others[0], Sum):
        return add(*(multiply(number, term) for term in others[0].terms))
    return Product((number, *others))


def power(base: Term, exponent: Term) -> Term:
    if isinstance(base, Number) and isinstance(exponent, Number):
        return _folded(math.pow, base.value, exponent.value)
    if exponent == ZERO:
        return ONE
    return base if exponent == ONE else Power(base, exponent)


def call(function: str, *arguments: Term) -> Term:
    numbers = [argument.value for argument in arguments if isinstance(argument, Number)]
    if len(numbers) == len(arguments):
        return _folded(FUNCTIONS[function], *numbers)
    return Call(function, arguments)


def summands(term: Term) -> tuple[Term, ...]:
    """The terms of a sum. Anything else is its own only term."""
    return term.terms if isinstance(term, Sum) else (term,)


def operands(term: Term) -> tuple[Term, ...]:
    """The terms directly inside one."""
    match term:
        case Sum(inner) | Product(inner) | Call(_, inner):
            return inner
        case Power(base, exponent):
            return base, exponent
        case Derivative(operand, _):
            return (operand,)
    return ()


def walk(term: Term) -> Iterator[Term]:
    """The term, and every term inside it."""
    waiting = [term]
    while waiting:
        current = waiting.pop()
        yield current
        waiting.extend(reversed(operands(current)))


def has_output(term: Term) -> bool:
    """Whether a term depends on an unknown."""
    return any(isinstance(each, Output) for each in walk(term))


def check_size(term: Term) -> None:
    """Refuse a short text that grows huge as its definitions and derivatives are written out."""
    if next(islice(walk(term), MAX_SIZE, None), None) is not None:
        raise BanachError(
            f"written out in full, it passes the limit of {MAX_SIZE} operations",
            hint="give a part of it an output channel, and an equation of its own",
        )


def evaluate(term: Term, value_of: Callable[[Any], Any], library: ModuleType) -> Any:
    """A term's value, which is a plain number if the term is one.

    Args:
        term: The term.
        value_of: Gives the value of a `Coordinate`, `Normal`, `Input`, `Output` or `Derivative`.
        library: Where the functions come from: `numpy` or `jax.numpy`.
    """
    if isinstance(term, Number):
        return term.value
    if not isinstance(term, Sum | Product | Power | Call):
        return value_of(term)
    values = [evaluate(operand, value_of, library) for operand in operands(term)]
    match term:
        case Sum():
            return reduce(_plus, values)
        case Product():
            return reduce(_times, values)
        case Call(function, _):
            return getattr(library, function)(*values)
        case Power(_, Number(exponent)) if exponent.is_integer() and abs(exponent) <= 64:
            # A whole exponent keeps u**2 and its derivatives finite where u <= 0.
            return values[0] ** int(exponent)
    return values[0] ** values[1]


def _coefficient_of(term: Term) -> tuple[float, Term]:
    """A term as a number times the rest."""
    match term:
        case Number(value):
            return value, ONE
        case Product((Number(value), *rest)):
            return value, multiply(*rest)
    return 1.0, term


def _folded(function: Callable[..., float], *numbers: float) -> Number:
    try:
        value = float(function(*numbers))
    except (ArithmeticError, ValueError):
        value = math.nan
    if not math.isfinite(value):
        hint = "look for a division by zero, or a root or logarithm of a negative number"
        raise BanachError("a part of it is not a finite real number", hint=hint)
    return Number(value + 0.0)  # which turns −0 into 0
