"""The Hamiltonians that a spec can name."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any, final

from banach.settings import Real
from banach_plugins.hamilton_jacobi.equation import Hamiltonian


@final
class Free(Hamiltonian):
    """A free particle: H = |p|²/2."""

    kind = "free"

    def energy(self, q: Sequence[Any], p: Sequence[Any], library: ModuleType) -> Any:
        return sum(momentum**2 for momentum in p) / 2


@final
class Pendulum(Hamiltonian):
    """One pendulum for each axis: H = |p|²/2 − gravity × Σ cos qᵢ."""

    kind = "pendulum"

    gravity: Real = 1.0
    """The strength of the potential."""

    def energy(self, q: Sequence[Any], p: Sequence[Any], library: ModuleType) -> Any:
        return Free().energy(q, p, library) - self.gravity * sum(map(library.cos, q))


@final
class Advection(Hamiltonian):
    """Transport by a steady flow: H = Σ (1 + variation × sin qᵢ₊₁) pᵢ, with cyclic indices."""

    kind = "advection"

    variation: Real = 0.5
    """How much the speed varies about 1."""

    def energy(self, q: Sequence[Any], p: Sequence[Any], library: ModuleType) -> Any:
        pairs = zip([*q[1:], q[0]], p, strict=True)
        return sum((1 + self.variation * library.sin(at)) * momentum for at, momentum in pairs)
