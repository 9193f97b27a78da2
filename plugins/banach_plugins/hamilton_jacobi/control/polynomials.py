"""Reads an expression as a polynomial in a system's controls and disturbances."""

import ast
from collections.abc import Collection, Iterable
from itertools import product

from banach import BanachError
from banach.expressions import evaluate_constant

#: The text of each coefficient, by the sorted names in its monomial: ("a", "a") stands for a².
Polynomial = dict[tuple[str, ...], str]

_MAX_DEGREE = 2


def polynomial_in(text: str, variables: Collection[str]) -> Polynomial:
    """Expand an expression that `Expression` has accepted, up to the second degree.

    Raises:
        BanachError: If it is no such polynomial in the `variables`.
    """
    return _expanded(ast.parse(" ".join(text.split()), mode="eval").body, variables)


def sum_of(terms: Iterable[str]) -> str:
    """The text of a sum, which is `0` if there are no terms."""
    return " + ".join(term for term in terms if term != "0") or "0"


def product_of(*factors: str) -> str:
    """The text of a product."""
    if "0" in factors:
        return "0"
    return "*".join(f"({factor})" for factor in factors if factor != "1") or "1"


def _expanded(node: ast.expr, variables: Collection[str]) -> Polynomial:
    def expanded(operand: ast.expr) -> Polynomial:
        return _expanded(operand, variables)

    def is_free(operand: ast.expr) -> bool:
        names = (each.id for each in ast.walk(operand) if isinstance(each, ast.Name))
        return not any(name in variables for name in names)

    if is_free(node):
        return {(): ast.unparse(node)}
    match node:
        case ast.Name(id=name):
            return {(name,): "1"}
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return expanded(operand)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return _times({(): "-1"}, expanded(operand))
        case ast.BinOp(op=ast.Add(), left=left, right=right):
            return _plus(expanded(left), expanded(right))
        case ast.BinOp(op=ast.Sub(), left=left, right=right):
            return _plus(expanded(left), _times({(): "-1"}, expanded(right)))
        case ast.BinOp(op=ast.Mult(), left=left, right=right):
            return _times(expanded(left), expanded(right))
        case ast.BinOp(op=ast.Div(), left=left, right=right) if is_free(right):
            return _times(expanded(left), {(): f"1/({ast.unparse(right)})"})
        case ast.BinOp(op=ast.Pow(), left=left, right=ast.Constant(value=2)):
            return _times(expanded(left), expanded(left))
    raise _too_complex(ast.unparse(node))


def constant_in(coefficient: str) -> float | None:
    """A coefficient's value, or None if it depends on the state or the time."""
    try:
        return evaluate_constant(coefficient)
    except BanachError:
        return None


def _plus(first: Polynomial, second: Polynomial) -> Polynomial:
    return {
        monomial: sum_of([first.get(monomial, "0"), second.get(monomial, "0")])
        for monomial in first | second
    }


def _times(first: Polynomial, second: Polynomial) -> Polynomial:
    result: Polynomial = {}
    for one, other in product(first, second):
        monomial = tuple(sorted(one + other))
        if len(monomial) > _MAX_DEGREE:
            raise _too_complex("*".join(monomial))
        result = _plus(result, {monomial: product_of(first[one], second[other])})
    return result


def _too_complex(part: str) -> BanachError:
    return BanachError(
        f"expected controls and disturbances only in sums, products and squares, found {part[:60]}",
        hint="for a heading a, use the controls c = cos(a) and s = sin(a) in a ball; or work out "
        "H yourself, and give it as `hamiltonian`",
    )
