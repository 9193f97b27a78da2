"""Scattering by u = exp(iωp·x) + G(ηu), on the nodes of a lattice where η is not negligible.

G is the outgoing Green's function, so no absorbing layer is needed. The square is [−½, ½]².
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self, final

import numpy as np
from scipy.special import hankel1

from banach import Grid
from banach.geometry import Floats, axis_fractions
from banach_plugins.sources.helmholtz.settings import Helmholtz

#: In widths: where a bump has fallen to 1e-4 of its height.
_REACH = 4.3
_NODES_PER_WIDTH = 1.2


@final
@dataclass(frozen=True)
class Medium:
    settings: Helmholtz
    centres: Floats

    @classmethod
    def drawn(cls, settings: Helmholtz, rng: np.random.Generator) -> Self:
        limit = 0.5 - max(0.1, _REACH * settings.width)
        return cls(settings, rng.uniform(-limit, limit, (settings.scatterers, 2)))

    def contrast(self, points: Floats) -> Floats:
        """η / ω² at points of shape (..., 2)."""
        squared = np.sum((points[..., None, :] - self.centres) ** 2, axis=-1)
        return np.asarray(
            self.settings.contrast * np.exp(-squared / (2 * self.settings.width**2)).sum(-1)
        )

    def sampled(self, grid: Grid) -> Floats:
        return self.contrast(np.moveaxis(grid.fractions, 0, -1) - 0.5)[None]

    def far_field(self, grid: Grid) -> Floats:
        """∫ exp(−iωq·x) η u_p dx, as (real and imaginary, receiver q, wave p)."""
        omega, spacing = self.settings.frequency, self.settings.width / _NODES_PER_WIDTH
        nodes = self._nodes(spacing)
        strength = omega**2 * self.contrast(nodes * spacing)
        angles = (2 * np.pi * axis_fractions(*axis) for axis in grid.axes)
        received, incident = (
            np.exp(1j * omega * spacing * nodes @ [np.cos(a), np.sin(a)]) for a in angles
        )
        green = _green(omega, spacing, np.sum((nodes[:, None] - nodes) ** 2, axis=-1))
        total = np.linalg.solve(np.eye(len(nodes)) - green * strength, incident)
        far = spacing**2 * (received.conj().T * strength) @ total
        return np.stack([far.real, far.imag])

    def _nodes(self, spacing: float) -> Any:
        radius = _REACH * _NODES_PER_WIDTH
        offsets = _offsets(int(radius) + 1)
        near = np.round(self.centres / spacing).astype(int)[:, None] + offsets
        inside = np.linalg.norm(near - self.centres[:, None] / spacing, axis=-1) < radius
        return np.unique(near[inside], axis=0)


@cache
def _offsets(reach: int) -> Any:
    return np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T


def _green(omega: float, spacing: float, squared_cells: Any) -> Any:
    """G integrated over one cell, which at the singularity is taken as a disc of equal area."""
    distinct, where = np.unique(squared_cells, return_inverse=True)
    radius = spacing / np.sqrt(np.pi)
    own = 1j * np.pi * radius / (2 * omega) * hankel1(1, omega * radius) - omega**-2
    others = 0.25j * spacing**2 * hankel1(0, omega * spacing * np.sqrt(distinct[1:]))
    return np.append(own, others)[where]
