"""The role of a Hamiltonian, and the equation that one defines on a box."""

import math
import random
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple, final

from banach import BanachError, Component
from banach.errors import suggest, under_key
from banach.expressions import Expression
from banach.spaces import Axis, Domain
from banach_plugins.hamilton_jacobi.texts import MAX_LENGTH
from banach_plugins.particles.spaces import phase_names

#: The momenta's units are not known, so H is checked for momenta of every size.
_MOMENTUM_SIZES = (1.0, 0.0, 1e-9, 1e-6, 1e-3, 1e3, 1e6, 1e9)
_PERIOD_PROBES = 16
_PERIOD_TOLERANCE = 1e-5
_ROUNDING = 1e-9
OUTFLOW = "outflow"


class Hamiltonian(Component):
    """A function H(q, p) that a spec can name. It must repeat along each periodic axis."""

    role = "hamiltonian"

    @abstractmethod
    def energy(self, q: Sequence[Any], p: Sequence[Any], library: ModuleType) -> Any:
        """H, from one number or array for each axis.

        Take functions from `library`, which is `math` when a spec is checked, `numpy` when H is
        examined, and `jax.numpy` when it is differentiated.
        """


class Wall(NamedTuple):
    """A face of the box on which u is given."""

    #: The index of the axis that ends there.
    axis: int
    #: −1 at the axis's lower end, and 1 at its upper end.
    outward: int
    position: float
    values: Expression


@final
@dataclass(frozen=True)
class Equation:
    """u_t + H(x, ∇u, t) = 0 on a box, for an elapsed time t from 0 to `time`.

    It always runs forward. A problem that runs backward has the sign of its H reversed.

    Attributes:
        domain: The box. Beyond a face that is neither periodic nor a wall, the problem goes on.
        hamiltonian: A named Hamiltonian, or an expression.
        time: The duration.
        start: What the clock of the expressions reads when the initial data hold.
        backward: Whether that clock runs backward.
        tube: Whether the answer is the least value of u over the time so far.
        boundary: Pairs of a face's name, such as `x_min`, and the expression for u there.
    """

    domain: Domain
    hamiltonian: Hamiltonian | str
    time: float
    start: float = 0.0
    backward: bool = False
    tube: bool = False
    boundary: tuple[tuple[str, str], ...] = ()

    @property
    def is_periodic(self) -> bool:
        """Whether every axis is periodic."""
        return all(axis.periodic for axis in self.domain.axes)

    @property
    def depends_on_time(self) -> bool:
        """Whether H does. If an axis is named `t`, the name means that axis."""
        if isinstance(self.hamiltonian, Hamiltonian) or "t" in self.domain.names:
            return False
        return "t" in self._expression.names

    @cached_property
    def walls(self) -> tuple[Wall, ...]:
        """The faces on which u is given."""
        faces = {}
        for index, axis in enumerate(self.domain.axes):
            if not axis.periodic:
                faces[f"{axis.name}_min"] = (index, -1, axis.lower)
                faces[f"{axis.name}_max"] = (index, 1, axis.upper)
        walls = []
        for name, text in self.boundary:
            with under_key(name):
                if name not in faces:
                    message = f"expected an end of an axis that is not periodic, found {name!r}"
                    raise BanachError(message, hint=suggest(name, faces, "ends"))
                if text != OUTFLOW:
                    walls.append(Wall(*faces[name], Expression(text, ("t", *self.domain.names))))
        return tuple(walls)

    def energy(self, q: Any, p: Any, library: ModuleType, t: Any = 0.0) -> Any:
        """H after the time `t`, at positions and momenta whose first axis is the domain's."""
        if isinstance(self.hamiltonian, Hamiltonian):
            energy = self.hamiltonian.energy(list(q), list(p), library)
        else:
            values = dict(zip(phase_names(self.domain), (*q, *p), strict=True))
            energy = self._expression.evaluate({"t": self._clock(t)} | values, library)
        return -energy if self.backward else energy

    def wall_value(self, wall: Wall, q: Any, library: ModuleType, t: Any) -> Any:
        """The given u after the time `t`, at the points of a wall that are nearest to `q`."""
        values = dict(zip(self.domain.names, q, strict=True))
        values[self.domain.names[wall.axis]] = wall.position
        return wall.values.evaluate({"t": self._clock(t)} | values, library)

    def check(self) -> None:
        """Raise a `BanachError` unless H can be read, and has the box's periods."""
        names = phase_names(self.domain)
        if len(set(names)) < len(names):
            raise BanachError("an axis has the name of a momentum", hint="rename the axis")
        rng = random.Random(0)
        defined = False
        for size in _MOMENTUM_SIZES:
            p = [size * rng.uniform(-1, 1) for _ in self.domain.axes]
            for index, axis in enumerate(self.domain.axes):
                if defined and not axis.periodic:  # there is nothing more to learn from it
                    continue
                pairs = self._a_period_apart(index, p, rng)
                if pairs:
                    defined = True
                    _check_period(pairs, axis)
        if not defined:
            raise BanachError("the Hamiltonian has no real value for any momentum that was tried")

    def _a_period_apart(
        self, index: int, p: list[float], rng: random.Random
    ) -> list[tuple[float, float]]:
        """H at points along one axis, each with H a period further on, if the axis has one."""
        q = [rng.uniform(axis.lower, axis.upper) for axis in self.domain.axes]
        axis = self.domain.axes[index]
        t = self.time * rng.random()
        pairs = []
        for step in range(_PERIOD_PROBES):
            q[index] = axis.lower + axis.length * (step + rng.random()) / _PERIOD_PROBES
            shifted = q.copy()
            if axis.periodic:
                shifted[index] += axis.length
            # H need not be defined for every momentum.
            with suppress(ArithmeticError, ValueError, TypeError):
                here, there = (float(self.energy(at, p, math, t)) for at in (q, shifted))
                pairs.append((here, there))
        return pairs

    def _clock(self, t: Any) -> Any:
        return self.start - t if self.backward else self.start + t

    @cached_property
    def _expression(self) -> Expression:
        names = dict.fromkeys((*phase_names(self.domain), "t"))
        return Expression(str(self.hamiltonian), names, max_length=MAX_LENGTH)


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
