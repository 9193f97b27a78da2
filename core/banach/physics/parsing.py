"""From a syntax tree to terms, with every name and shape checked."""

import ast
from collections.abc import Callable
from functools import partial

from banach.errors import BanachError, suggest
from banach.physics import tensors
from banach.physics.calculus import MAX_ORDER
from banach.physics.names import Scope
from banach.physics.notation import equalities, expression, name_of
from banach.physics.tensors import Tensor, combined, components, scalar, scaled
from banach.physics.terms import (
    FUNCTIONS,
    ONE,
    Coordinate,
    Input,
    Number,
    Output,
    Term,
    add,
    call,
    check_size,
    multiply,
    power,
    subtract,
)

_MAX_DEPTH = 100
_MINUS_ONE = Number(-1.0)

_OF_ONE_SCALAR: dict[str, Callable[[Term], Term]] = {
    **{name: partial(call, name) for name in FUNCTIONS if name not in ("minimum", "maximum")},
    "ln": partial(call, "log"),
    "sech": lambda x: power(call("cosh", x), _MINUS_ONE),
    "step": lambda x: multiply(Number(0.5), add(ONE, call("sign", x))),
}
_OF_TWO: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "min": lambda a, b: call("minimum", scalar(a), scalar(b)),
    "max": lambda a, b: call("maximum", scalar(a), scalar(b)),
    "dot": tensors.dot,
}
_IN_SPACE = {
    "grad": tensors.grad,
    "div": tensors.div,
    "curl": tensors.curl,
    "laplacian": tensors.laplacian,
}
_FUNCTION_NAMES = (*_OF_ONE_SCALAR, *_OF_TWO, *_IN_SPACE, "transpose", "diff")


def parse_formula(text: str, scope: Scope) -> Tensor:
    """The value of one formula."""
    return _value(expression(text), scope, depth=0)


def parse_residuals(text: str, scope: Scope) -> list[Term]:
    """The left side minus the right, for each component of each equality in a text."""
    residuals: list[Term] = []
    for sides in equalities(text):
        left, right = (_value(side, scope, depth=0) for side in sides)
        residuals += components(combined(subtract, left, right))
    return residuals


def _value(node: ast.expr, scope: Scope, depth: int) -> Tensor:
    if depth > _MAX_DEPTH:
        hint = "name its parts under `definitions`"
        raise BanachError(f"a formula nests at most {_MAX_DEPTH} operations", hint=hint)
    value = _operation(node, scope, partial(_value, scope=scope, depth=depth + 1))
    for term in components(value):
        check_size(term)
    return value


def _operation(node: ast.expr, scope: Scope, value_of: Callable[[ast.expr], Tensor]) -> Tensor:
    match node:
        case ast.Constant(value=int(number) | float(number)):
            return multiply(Number(float(str(number))))  # which refuses one that is too large
        case ast.Constant(value=complex()):
            hint = "give the real and imaginary parts a channel each, and an equation each"
            raise BanachError("expected real numbers only", hint=hint)
        case ast.Name():
            return scope.lookup(name_of(node))
        case ast.Attribute(value=operand, attr=subscript) if subscript.startswith("_"):
            return scope.with_subscript(value_of(operand), subscript[1:], "(…)")
        case ast.List(elts=parts) | ast.Tuple(elts=parts):
            return tensors.stacked([value_of(part) for part in parts])
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return value_of(operand)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return scaled(_MINUS_ONE, value_of(operand))
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return combined(add, value_of(left), value_of(right))
        case ast.BinOp(left=left, op=ast.Sub(), right=right):
            return combined(subtract, value_of(left), value_of(right))
        case ast.BinOp(left=left, op=ast.Mult(), right=right):
            return scaled(value_of(left), value_of(right))
        case ast.BinOp(left=left, op=ast.Div(), right=right):
            return scaled(value_of(left), power(scalar(value_of(right)), _MINUS_ONE))
        case ast.BinOp(left=left, op=ast.Pow(), right=right):
            return power(scalar(value_of(left)), scalar(value_of(right)))
        case ast.Call(func=ast.Name() as function, args=arguments, keywords=[]):
            return _called(name_of(function), [value_of(each) for each in arguments], scope)
        case ast.Call(keywords=[]):
            raise BanachError("expected an operator before (", hint="write each product with *")
    raise BanachError(
        f"expected numbers, names, + - * / ** and functions, found {ast.unparse(node)[:60]!r}",
        hint="name a vector's components, and write a switch with min, max, sign or step",
    )


def _called(name: str, arguments: list[Tensor], scope: Scope) -> Tensor:
    match arguments:
        case [argument] if name in _OF_ONE_SCALAR:
            return _OF_ONE_SCALAR[name](scalar(argument))
        case [first, second] if name in _OF_TWO:
            return _OF_TWO[name](first, second)
        case [argument] if name == "transpose":
            return tensors.transpose(argument)
        case [argument] if name in _IN_SPACE:
            if not scope.space:
                raise BanachError(f"{name} is a derivative along no axis: there is only time")
            return _IN_SPACE[name](argument, scope.space)
        case [operand, *along] if name == "diff":
            return tensors.differentiated(operand, *_axes_of_diff(along, scope))
    if name in _FUNCTION_NAMES:
        count = "two arguments" if name in _OF_TWO else "one argument"
        raise BanachError(f"{name} takes {count}, found {len(arguments)}")
    return _with_own_arguments(name, arguments, scope)


def _axes_of_diff(arguments: list[Tensor], scope: Scope) -> list[str]:
    """The axes of `diff(u, x, y)` or `diff(u, x, 2)`."""
    match arguments:
        case [Coordinate(axis), Number(count)] if count in range(1, MAX_ORDER + 1):
            return [axis] * int(count)
    axes = [each.axis for each in arguments if isinstance(each, Coordinate)]
    if not axes or len(axes) < len(arguments):
        hint = f"write diff(u, x), diff(u, x, y) or diff(u, x, 2), with: {', '.join(scope.axes)}"
        raise BanachError("diff is a derivative along no axis", hint=hint)
    return axes


def _with_own_arguments(name: str, arguments: list[Tensor], scope: Scope) -> Tensor:
    """A function that is written with its axes, as in `g(x)` or `u(x, t)`."""
    if name not in scope.values and name.partition("_")[0] not in scope.values:
        hint = suggest(name, _FUNCTION_NAMES, "functions")
        raise BanachError(f"unknown function {name!r}", hint=hint)
    value = scope.lookup(name)
    if isinstance(value, Input | Output):
        axes = value.axes if isinstance(value, Input) else scope.axes
        if set(arguments) == set(map(Coordinate, axes)):
            return value
    raise BanachError(
        f"{name} is no function that can be taken at these arguments",
        hint=f"write {name} alone, since a condition's key says where it holds; "
        "and write each product with *",
    )
