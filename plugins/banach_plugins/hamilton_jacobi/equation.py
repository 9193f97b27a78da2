"""Hamiltonians, and the equation that one defines on a periodic box."""

import math
import random
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, final

from banach import BanachError, Component
from banach.expressions import Expression
from banach.spaces import Domain
from banach_plugins.particles.spaces import phase_names


class Hamiltonian(Component):
    """A function H(q, p) that a spec can name. It must be periodic in q."""

    role = "hamiltonian"

    @abstractmethod
    def energy(self, q: Sequence[Any], p: Sequence[Any], library: ModuleType) -> Any:
        """H, from one number or array for each axis.

        Take functions from `library`, which is `math` when a spec is checked, and `jax.numpy`
        when H is differentiated.
        """


@final
@dataclass(frozen=True)
class Equation:
    """u_t + H(x, ∇u) = 0 on a periodic box, from time 0 to `time`."""

    domain: Domain
    #: A named Hamiltonian, or an expression.
    hamiltonian: Hamiltonian | str
    time: float

    def energy(self, q: Any, p: Any, library: ModuleType) -> Any:
        """H at positions and momenta whose first axis runs over the domain's."""
        if isinstance(self.hamiltonian, Hamiltonian):
            return self.hamiltonian.energy(list(q), list(p), library)
        values = dict(zip(phase_names(self.domain), (*q, *p), strict=True))
        return self._expression.evaluate(values, library)

    def check(self) -> None:
        """Raise a `BanachError` unless H can be read, and has the box's periods."""
        if len(set(names := phase_names(self.domain))) < len(names):
            raise BanachError("an axis has the name of a momentum", hint="rename the axis")
        rng, defined = random.Random(0), False
        for _ in range(16):
            q = [rng.uniform(axis.lower, axis.upper) for axis in self.domain.axes]
            p = [rng.uniform(-1, 1) for _ in q]
            # H need not be defined for every momentum.
            with suppress(ArithmeticError, ValueError, TypeError):
                energy, defined = float(self.energy(q, p, math)), True
                self._check_periods(q, p, energy)
        if not defined:
            raise BanachError("the Hamiltonian has no real value for momenta between −1 and 1")

    def _check_periods(self, q: list[float], p: list[float], energy: float) -> None:
        for index, axis in enumerate(self.domain.axes):
            shifted = [*q[:index], q[index] + axis.length, *q[index + 1 :]]
            if not math.isclose(self.energy(shifted, p, math), energy, rel_tol=1e-6, abs_tol=1e-6):
                raise BanachError(
                    f"expected a Hamiltonian with period {axis.length:g} in {axis.name}",
                    hint=f"use terms such as cos(2*pi*{axis.name}/{axis.length:g}), or change "
                    "the domain; write its ends exactly, as in [0, 2*pi]",
                )

    @cached_property
    def _expression(self) -> Expression:
        return Expression(str(self.hamiltonian), phase_names(self.domain))
