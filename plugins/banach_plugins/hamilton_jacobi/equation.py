"""The role of a Hamiltonian, and the equation that one defines on a periodic box."""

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
from banach.spaces import Axis, Domain
from banach_plugins.particles.spaces import phase_names

#: The momenta's units are not known, so H is checked for momenta of every size.
_MOMENTUM_SIZES = (1.0, 0.0, 1e-9, 1e-6, 1e-3, 1e3, 1e6, 1e9)
_PERIOD_PROBES = 16
_PERIOD_TOLERANCE = 1e-5
_ROUNDING = 1e-9


class Hamiltonian(Component):
    """A function H(q, p) that a spec can name. It must be periodic in q."""

    role = "hamiltonian"

    @abstractmethod
    def energy(self, q: Sequence[Any], p: Sequence[Any], library: ModuleType) -> Any:
        """H, from one number or array for each axis.

        Take functions from `library`, which is `math` when a spec is checked, `numpy` when H is
        examined, and `jax.numpy` when it is differentiated.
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
        names = phase_names(self.domain)
        if len(set(names)) < len(names):
            raise BanachError("an axis has the name of a momentum", hint="rename the axis")
        rng = random.Random(0)
        defined = False
        for size in _MOMENTUM_SIZES:
            p = [size * rng.uniform(-1, 1) for _ in self.domain.axes]
            for index in range(self.domain.dimension):
                pairs = self._a_period_apart(index, p, rng)
                if pairs:
                    defined = True
                    _check_period(pairs, self.domain.axes[index])
        if not defined:
            raise BanachError("the Hamiltonian has no real value for any momentum that was tried")

    def _a_period_apart(
        self, index: int, p: list[float], rng: random.Random
    ) -> list[tuple[float, float]]:
        """H at points along one axis, each with H a period further on."""
        q = [rng.uniform(axis.lower, axis.upper) for axis in self.domain.axes]
        axis = self.domain.axes[index]
        pairs = []
        for step in range(_PERIOD_PROBES):
            q[index] = axis.lower + axis.length * (step + rng.random()) / _PERIOD_PROBES
            shifted = q.copy()
            shifted[index] += axis.length
            # H need not be defined for every momentum.
            with suppress(ArithmeticError, ValueError, TypeError):
                pairs.append((float(self.energy(q, p, math)), float(self.energy(shifted, p, math))))
        return pairs

    @cached_property
    def _expression(self) -> Expression:
        return Expression(str(self.hamiltonian), phase_names(self.domain))


def _check_period(pairs: list[tuple[float, float]], axis: Axis) -> None:
    """Raise unless the two energies of each pair agree, beside how much H varies along the axis."""
    energies = [here for here, _ in pairs]
    variation = max(energies) - min(energies)
    allowed = _PERIOD_TOLERANCE * variation + _ROUNDING * max(map(abs, energies))
    if any(abs(there - here) > allowed for here, there in pairs):
        raise BanachError(
            f"expected a Hamiltonian with period {axis.length:g} in {axis.name}",
            hint=f"use terms such as cos(2*pi*{axis.name}/{axis.length:g}), or change "
            "the domain; write its ends exactly, as in [0, 2*pi]",
        )
