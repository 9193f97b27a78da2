"""Dual numbers, which carry the derivatives of H through NumPy's functions."""

from collections.abc import Callable, Mapping
from typing import Any, final

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

_TINY = 1e-300

#: The derivative of each smooth function of one argument, from its argument and its value.
_DERIVATIVES: dict[np.ufunc, Callable[[Any, Any], Any]] = {
    np.positive: lambda a, _: 1.0,
    np.negative: lambda a, _: -1.0,
    np.square: lambda a, _: 2 * a,
    np.sin: lambda a, _: np.cos(a),
    np.cos: lambda a, _: -np.sin(a),
    np.tan: lambda _, value: 1 + np.square(value),
    np.sinh: lambda a, _: np.cosh(a),
    np.cosh: lambda a, _: np.sinh(a),
    np.tanh: lambda _, value: 1 - np.square(value),
    np.arctan: lambda a, _: 1 / (1 + np.square(a)),
    np.exp: lambda _, value: value,
    np.log: lambda a, _: 1 / a,
}


@final
class Dual(NDArrayOperatorsMixin):
    """A value with its derivatives. A function that it does not know raises a `TypeError`.

    A corner of H in p, as in |p| = max over |w| ≤ 1 of w·p, stands for a control w. The derivative
    of |p| gives only the extreme controls. So near a corner, a norm is multiplied by a factor
    between 0 and 1, which counts as a constant. That chooses a control inside its bounds. The path
    that results is still one that the system can take, and its action is still exact.

    Attributes:
        value: The number or array.
        slopes: Its derivative by each variable that it depends on.
        softness: For each momentum's variable, how far from a corner the control is not extreme.
    """

    __slots__ = ("slopes", "softness", "value")

    def __init__(self, value: Any, slopes: dict[int, Any], softness: Mapping[int, Any]) -> None:
        self.value = value
        self.slopes = slopes
        self.softness = softness

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Any, **_: Any) -> Any:
        first, last = operands[0], operands[-1]
        a, b = _value_of(first), _value_of(last)
        if function in _DERIVATIVES:
            value = function(a)
            return self._chained(value, (first, _DERIVATIVES[function](a, value)))
        match function:
            case np.add:
                return self._chained(a + b, (first, 1.0), (last, 1.0))
            case np.subtract:
                return self._chained(a - b, (first, 1.0), (last, -1.0))
            case np.multiply:
                return self._chained(a * b, (first, b), (last, a))
            case np.divide if isinstance(last, Dual):
                return self._chained(a / b, (first, 1 / b), (last, -a / (b * b)))
            case np.divide:
                return self._chained(a / b, (first, 1 / b))
            case np.power if isinstance(last, Dual):
                return np.exp(last * np.log(first))
            case np.power if np.isscalar(b) and b == 0.5:
                return np.sqrt(first)
            case np.power:
                return self._chained(_power(a, b), (first, b * _power(a, b - 1)))
            case np.absolute:
                return self._chained(np.abs(a), (first, np.sign(a)))._softened()
            case np.sqrt:
                root = np.sqrt(a)
                return self._chained(root, (first, 0.5 / (root + _TINY)))._softened()
            case np.hypot:
                return np.sqrt(np.square(first) + np.square(last))
            case np.maximum:
                return (first + last + abs(first - last)) / 2
            case np.minimum:
                return (first + last - abs(first - last)) / 2
        return NotImplemented

    def _chained(self, value: Any, *terms: tuple[Any, Any]) -> "Dual":
        """The result of a function, from each operand with the function's derivative by it."""
        slopes: dict[int, Any] = {}
        for operand, factor in terms:
            if isinstance(operand, Dual):
                for variable, slope in operand.slopes.items():
                    part = _product(slope, factor)
                    slopes[variable] = slopes[variable] + part if variable in slopes else part
        return Dual(value, slopes, self.softness)

    def _softened(self) -> "Dual":
        """A norm, scaled down where it is near to its corner."""
        momenta = self.softness.keys() & self.slopes.keys()
        if not momenta:
            return self
        width = np.sqrt(sum(np.square(self.slopes[each] * self.softness[each]) for each in momenta))
        share = np.tanh(self.value / (width + _TINY))
        return self._chained(share * self.value, (self, share))


def _value_of(operand: Any) -> Any:
    return operand.value if isinstance(operand, Dual) else operand


def _product(a: Any, b: Any) -> Any:
    """a × b. Many factors are exactly 1, and skipping them saves a pass over an array."""
    if isinstance(a, float) and a == 1:
        return b
    return a if isinstance(b, float) and b == 1 else a * b


def _power(base: Any, exponent: Any) -> Any:
    """NumPy's own power is slow for negative bases and exponents above 2."""
    if isinstance(exponent, int) and 1 <= exponent <= 8:
        return base if exponent == 1 else base * _power(base, exponent - 1)
    return base**exponent
