"""Reads the structure of an expression: its kinks, which are rounded, and its wells."""

import ast
from collections.abc import Iterator, Mapping
from typing import final

import numpy as np
from scipy.optimize import minimize

from banach.expressions import Expression
from banach.geometry import Floats
from banach.spaces import Domain
from banach_plugins.hamilton_jacobi.texts import MAX_LENGTH

#: The variable that says how much kinks are rounded, as a share of their arguments' sizes.
BLUR = "_blur"
#: Wells are sought this many box lengths beyond each end.
_BEYOND = 1.0


def rounded(text: str, samples: Mapping[str, Floats]) -> Expression:
    """An expression with each `abs`, `norm`, `sqrt`, `min` and `max` made smooth.

    Args:
        text: An expression that `Expression` has accepted.
        samples: Typical values of its variables, which give each kink its units.

    Returns:
        An expression in the same variables and `BLUR`. Where that is 0, it equals the first.
    """
    tree = _Rounding(samples).visit(_parsed(text))
    return Expression(ast.unparse(tree), (*samples, BLUR), max_length=10 * MAX_LENGTH)


def landmarks(text: str, domain: Domain) -> Floats:
    """Places where an expression may have a well that is too narrow to hit by chance.

    They are the extremes of what its functions, powers and divisions act on. For
    exp(−|x − c|²/w), that is c, however small w is.

    Returns:
        Fractions of the box, of shape (landmark, dimension). A coordinate that does not matter to
        a landmark is NaN.
    """
    lower, length = np.array([(axis.lower, axis.length) for axis in domain.axes]).T
    start = np.random.default_rng(0).uniform(0.4, 0.6, domain.dimension)
    bounds = [(-_BEYOND, 1 + _BEYOND)] * domain.dimension
    found = []
    for part in dict.fromkeys(map(ast.unparse, _inner_parts(_parsed(text)))):
        expression = Expression(part, domain.names, max_length=2 * MAX_LENGTH)
        matters = np.array([name in expression.names for name in domain.names])

        def height(fractions: Floats, sign: float, expression: Expression = expression) -> float:
            values = dict(zip(domain.names, lower + length * fractions, strict=True))
            return sign * float(expression.evaluate(values, np))

        with np.errstate(all="ignore"):
            size = abs(height(start, 1) - height(start / 2, 1))
            for sign in (-1, 1) if 0 < size < np.inf else ():
                best = minimize(
                    height, start, (sign / size,), bounds=bounds, jac="3-point", tol=1e-14
                ).x
                if np.all(np.abs(best - 0.5) < 0.5 + _BEYOND):
                    found.append(np.where(matters, best, np.nan))
    distinct = {each.round(6).tobytes(): each for each in found}
    return np.reshape(list(distinct.values()), (-1, domain.dimension))


@final
class _Rounding(ast.NodeTransformer):
    def __init__(self, samples: Mapping[str, Floats]) -> None:
        self._samples = samples

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        name, arguments = ast.unparse(node.func), [ast.unparse(each) for each in node.args]
        if name in ("abs", "norm"):
            return _parsed(self._root(" + ".join(f"({each})**2" for each in arguments)))
        if name == "sqrt":
            return _parsed(self._root(arguments[0]))
        if name in ("min", "max"):
            return _parsed(self._extreme(arguments, "+" if name == "max" else "-"))
        return node

    def _root(self, square: str) -> str:
        values = {**self._samples, BLUR: 0.0}
        with np.errstate(all="ignore"):
            sizes = Expression(square, values, max_length=10 * MAX_LENGTH).evaluate(values, np)
        size = float(np.median(np.abs(np.nan_to_num(sizes)))) or 1.0
        return f"sqrt({square} + {size!r}*{BLUR}**2)"

    def _extreme(self, arguments: list[str], sign: str) -> str:
        if len(arguments) == 1:
            return f"({arguments[0]})"
        half = len(arguments) // 2
        a, b = self._extreme(arguments[:half], sign), self._extreme(arguments[half:], sign)
        return f"(({a} + {b} {sign} {self._root(f'({a} - {b})**2')})/2)"


def _inner_parts(tree: ast.expr) -> Iterator[ast.expr]:
    for node in ast.walk(tree):
        match node:
            case ast.Call(args=arguments):
                yield from arguments
            case ast.BinOp(op=ast.Div(), right=divisor):
                yield divisor
            case ast.BinOp(op=ast.Pow(), left=base, right=exponent):
                yield from (base, exponent)


def _parsed(text: str) -> ast.expr:
    return ast.parse(" ".join(text.split()), mode="eval").body
