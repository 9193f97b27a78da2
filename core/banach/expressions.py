"""Arithmetic in a spec, such as `2*pi`. It is parsed and interpreted, never run as Python."""

import ast
import math
import operator
import warnings
from collections.abc import Callable, Collection, Mapping
from functools import reduce
from types import ModuleType
from typing import Any, final

from banach.errors import BanachError, suggest

MAX_LENGTH = 1000
MAX_DEPTH = 60

_CONSTANTS = {"pi": math.pi, "e": math.e}
_FUNCTIONS = ("sin", "cos", "tan", "sinh", "cosh", "tanh", "atan", "exp", "log", "sqrt", "abs")
#: Functions of any number of arguments, with the name of their form for two arrays.
_REDUCTIONS = {"min": "minimum", "max": "maximum", "norm": "hypot"}


def _power(base: Any, exponent: Any) -> Any:
    # A whole exponent keeps p**2 and its derivatives finite where p <= 0.
    whole = isinstance(exponent, float) and exponent.is_integer() and abs(exponent) <= 64
    return base ** (int(exponent) if whole else exponent)


_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: _power,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}


@final
class Expression:
    """A formula of numbers, `+ - * / **`, known functions, `pi`, `e` and the given variables.

    Args:
        text: The formula, such as `p**2 / 2 + cos(q)`.
        variables: The other names that it may use.
        max_length: The most characters that it may have.

    Attributes:
        names: The variables that it does use.

    Raises:
        BanachError: If the text is anything else, or a constant part of it is not finite.
    """

    def __init__(
        self, text: str, variables: Collection[str] = (), *, max_length: int = MAX_LENGTH
    ) -> None:
        if len(text) > max_length:
            raise BanachError(f"an expression has at most {max_length} characters")
        self._variables = variables
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(" ".join(text.split()), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise BanachError(
                f"expected a number or an arithmetic expression, found {text!r}",
                hint="write every product with *, as in 2*pi, and decimals with a point",
            ) from None
        self._tree = self._simplified(tree, depth=0)
        used = {node.id for node in ast.walk(self._tree) if isinstance(node, ast.Name)}
        self.names = frozenset(used.intersection(variables))

    def evaluate(self, values: Mapping[str, Any], library: ModuleType) -> Any:
        """The formula's value.

        Args:
            values: A number or an array for each variable.
            library: Where the functions come from: `math`, `numpy` or `jax.numpy`.
        """
        return _interpret(self._tree, values, library)

    def _simplified(self, node: ast.expr, depth: int) -> ast.expr:
        """Check that `node` has an allowed form, and replace its constant parts by their values."""
        if depth > MAX_DEPTH:
            raise BanachError(f"an expression nests at most {MAX_DEPTH} operations")
        operands: list[ast.expr]
        match node:
            case ast.Name(id=name) if name in self._variables:
                return node
            case ast.Name(id=name) if name in _CONSTANTS:
                return ast.Constant(_CONSTANTS[name])
            case ast.Name(id=name):
                known = [*self._variables, *_CONSTANTS]
                raise BanachError(f"unknown name {name!r}", hint=suggest(name, known, "names"))
            case ast.Constant(value=value) if type(value) in (int, float):
                operands = []
            case ast.UnaryOp(op=op) if type(op) in _OPERATORS:
                node.operand = self._simplified(node.operand, depth + 1)
                operands = [node.operand]
            case ast.BinOp(op=op) if type(op) in _OPERATORS:
                node.left = self._simplified(node.left, depth + 1)
                node.right = self._simplified(node.right, depth + 1)
                operands = [node.left, node.right]
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                _check_call(name, len(arguments))
                node.args = [self._simplified(argument, depth + 1) for argument in arguments]
                operands = node.args
            case _:
                raise BanachError(
                    "expected only numbers, names, + - * / ** and functions",
                    hint="write powers with **, and decimals with a point; "
                    f"the functions are: {', '.join([*_FUNCTIONS, *_REDUCTIONS])}",
                )
        if all(isinstance(operand, ast.Constant) for operand in operands):
            return _folded(node)
        return node


def evaluate_constant(text: str) -> float:
    """The value of a formula that has no variables."""
    return float(Expression(text).evaluate({}, math))


def apply(name: str, library: ModuleType, *arguments: Any) -> Any:
    """A function that a formula may name, such as `abs`, `max` or `norm`, at some arguments.

    Args:
        name: The function's name in a formula. `norm` is the Euclidean length of its arguments.
        library: Where it comes from: `math`, `numpy` or `jax.numpy`.
        arguments: Numbers or arrays.
    """
    if name == "abs" or (name == "norm" and len(arguments) == 1):
        return abs(*arguments)
    if name not in _REDUCTIONS:
        return getattr(library, name)(*arguments)
    if library is math and name != "norm":
        return min(arguments) if name == "min" else max(arguments)
    return reduce(getattr(library, _REDUCTIONS[name]), arguments)


def _check_call(name: str, count: int) -> None:
    """Raise unless `name` is a function that takes `count` arguments."""
    known = [*_FUNCTIONS, *_REDUCTIONS]
    if name not in known:
        raise BanachError(f"unknown function {name!r}", hint=suggest(name, known, "functions"))
    if name in _FUNCTIONS and count != 1:
        raise BanachError(f"{name} takes one argument, found {count}")
    least = 2 if name in ("min", "max") else 1
    if count < least:
        raise BanachError(f"{name} takes {least} or more arguments, found {count}")


def _folded(node: ast.expr) -> ast.Constant:
    """The value of an operation on constants."""
    try:
        value = _interpret(node, {}, math)
    except (ArithmeticError, ValueError):
        value = math.nan
    if not isinstance(value, float) or not math.isfinite(value):
        raise BanachError(f"{ast.unparse(node)[:60]} is not a finite real number")
    return ast.Constant(value)


def _interpret(node: ast.expr, values: Mapping[str, Any], library: ModuleType) -> Any:
    def value_of(operand: ast.expr) -> Any:
        return _interpret(operand, values, library)

    match node:
        case ast.Constant(value=int(number) | float(number)):
            return float(number)
        case ast.Name(id=name):
            return values[name]
        case ast.UnaryOp(op=op, operand=operand):
            return _OPERATORS[type(op)](value_of(operand))
        case ast.BinOp(op=op, left=left, right=right):
            return _OPERATORS[type(op)](value_of(left), value_of(right))
        case ast.Call(func=ast.Name(id=name), args=arguments):
            return apply(name, library, *map(value_of, arguments))
    raise AssertionError("the tree was checked when it was parsed")
