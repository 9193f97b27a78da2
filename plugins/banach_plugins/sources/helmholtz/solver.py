"""Scattering by u = exp(iωp·x) + G(ηu), on the nodes of a lattice where η is not negligible.

G is the outgoing Green's function, so no absorbing layer is needed. The square is [−½, ½]².
"""

from dataclasses import dataclass
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray
from scipy.special import hankel1

from banach import Grid
from banach.geometry import Floats

#: The distance, in widths, at which a bump has fallen to 1e-4 of its height.
_REACH = 4.3
_NODES_PER_WIDTH = 1.2


@final
@dataclass(frozen=True)
class Medium:
    """A sum of Gaussian bumps.

    Attributes:
        centres: Of shape (bump, 2).
        width: Each bump's standard deviation.
        height: Each bump's height, as a share of ω².
    """

    centres: Floats
    width: float
    height: float

    @classmethod
    def drawn(cls, rng: np.random.Generator, bumps: int, *, width: float, height: float) -> Self:
        """Bumps at uniformly random places, far enough inside the square to vanish at its edges."""
        limit = 0.5 - max(0.1, _REACH * width)
        return cls(rng.uniform(-limit, limit, (bumps, 2)), width, height)

    def contrast(self, points: Floats) -> Floats:
        """η / ω² at points of shape (..., 2)."""
        squared = np.sum((points[..., None, :] - self.centres) ** 2, axis=-1)
        return np.asarray(self.height * np.exp(-squared / (2 * self.width**2)).sum(-1))

    def sampled(self, grid: Grid) -> Floats:
        """η / ω² on a grid over the square, of shape (1, *grid.shape)."""
        return self.contrast(np.moveaxis(grid.fractions, 0, -1) - 0.5)[None]

    def far_field(self, omega: float, grid: Grid) -> Floats:
        """∫ exp(−iωq·x) η u_p dx, where u_p is the total field of the wave in the direction p.

        Args:
            omega: The frequency ω.
            grid: The directions q of the receivers and p of the waves. Each axis is one full turn.

        Returns:
            The real and the imaginary part, of shape (2, receiver, wave).
        """
        spacing = self.width / _NODES_PER_WIDTH
        nodes = self._nodes(spacing)

        def plane_waves(turns: Floats) -> Any:
            angles = 2 * np.pi * turns
            return np.exp(1j * omega * spacing * nodes @ [np.cos(angles), np.sin(angles)])

        received = plane_waves(grid.fractions_along(0))
        incident = plane_waves(grid.fractions_along(1))
        eta = omega**2 * self.contrast(nodes * spacing)
        green = _green(omega, spacing, np.sum((nodes[:, None] - nodes) ** 2, axis=-1))
        total = np.linalg.solve(np.eye(len(nodes)) - green * eta, incident)
        far = spacing**2 * (received.conj().T * eta) @ total
        return np.stack([far.real, far.imag])

    def _nodes(self, spacing: float) -> NDArray[Any]:
        """The lattice's nodes within reach of any bump, as whole numbers of shape (node, 2)."""
        radius = _REACH * _NODES_PER_WIDTH
        reach = int(radius) + 1
        offsets = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
        near = np.round(self.centres / spacing).astype(int)[:, None] + offsets
        inside = np.linalg.norm(near - self.centres[:, None] / spacing, axis=-1) < radius
        return np.unique(near[inside], axis=0)


def _green(omega: float, spacing: float, squared_cells: Any) -> Any:
    """G integrated over one cell, for distances whose squares are given in cells.

    At distance zero G is singular, and the cell is taken as a disc of equal area.
    """
    distinct, where = np.unique(squared_cells, return_inverse=True)
    radius = spacing / np.sqrt(np.pi)
    own = 1j * np.pi * radius / (2 * omega) * hankel1(1, omega * radius) - omega**-2
    others = 0.25j * spacing**2 * hankel1(0, omega * spacing * np.sqrt(distinct[1:]))
    return np.append(own, others)[where]
