"""Records the NumPy operations of a function once, and then repeats only those that matter.

A search evaluates H and its derivatives many thousands of times on short arrays. Interpreting its
expression each time would cost more than the arithmetic does.
"""

from collections.abc import Callable, Sequence
from typing import Any, final

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin


@final
class Recording:
    """A function of several arrays, as a list of operations on numbered slots.

    Args:
        function: Takes a list of arguments and gives a list of results, by NumPy's ufuncs alone.
        count: The number of its arguments.
    """

    def __init__(self, function: Callable[[list[Any]], Sequence[Any]], count: int) -> None:
        self._count = count
        #: The arguments come first. A constant's slot holds it, and any other holds None.
        self._slots: list[Any] = [None] * count
        self._known: dict[Any, int] = {}
        self._operations: list[tuple[int, np.ufunc, tuple[int, ...]]] = []
        results = function([_Symbol(self, slot) for slot in range(count)])
        self._results = [self._slot_of(result) for result in results]

        needed = set(self._results)
        for slot, _, operands in reversed(self._operations):
            if slot in needed:
                needed.update(operands)
        self._operations = [each for each in self._operations if each[0] in needed]
        #: The indices of the arguments that some result depends on.
        self.used = frozenset(needed.intersection(range(count)))

    def __call__(self, *arguments: Any) -> list[Any]:
        slots = [*arguments, *self._slots[self._count :]]
        for slot, function, operands in self._operations:
            slots[slot] = function(*[slots[operand] for operand in operands])
        return [slots[slot] for slot in self._results]

    def record(self, function: np.ufunc, operands: Sequence[Any]) -> "_Symbol":
        """The result of an operation, which is recorded unless it already was."""
        key = (function, tuple(map(self._slot_of, operands)))
        if key not in self._known:
            self._known[key] = len(self._slots)
            self._operations.append((len(self._slots), *key))
            self._slots.append(None)
        return _Symbol(self, self._known[key])

    def _slot_of(self, value: Any) -> int:
        if isinstance(value, _Symbol):
            return value.slot
        number = float(value)
        if number not in self._known:
            self._known[number] = len(self._slots)
            self._slots.append(number)
        return self._known[number]


@final
class _Symbol(NDArrayOperatorsMixin):
    """Stands for an array while a function is recorded."""

    def __init__(self, recording: Recording, slot: int) -> None:
        self.recording = recording
        self.slot = slot

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Any, **_: Any) -> Any:
        if not all(isinstance(each, _Symbol) or np.isscalar(each) for each in operands):
            return NotImplemented
        return self.recording.record(function, operands)

    def __bool__(self) -> bool:
        raise TypeError("a branch on an array's value cannot be recorded")
