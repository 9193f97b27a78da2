"""The positions that an autoencoder's kernels read, in space and in frequency."""

from typing import NamedTuple

import numpy as np

from banach import Grid
from banach.geometry import Floats
from banach_plugins.stages.fno.transform import Band


class Line(NamedTuple):
    """One axis of a grid.

    Attributes:
        fractions: Its points, from 0 to 1.
        weights: Their quadrature weights, which add up to 1.
        periodic: Whether it wraps round.
    """

    fractions: Floats
    weights: Floats
    periodic: bool

    def harmonics(self, count: int) -> Floats:
        """The first `count` functions of an orthonormal basis, of shape (count, point)."""
        orders = np.arange(count)[:, None]
        if self.periodic:
            angles = 2 * np.pi * ((orders + 1) // 2) * self.fractions - np.pi / 2 * (orders % 2)
        else:
            angles = np.pi * orders * self.fractions
        return np.asarray(np.where(orders == 0, 1, 2**0.5 * np.cos(angles)))


class LatentAxis(NamedTuple):
    """What an autoencoder keeps of one axis.

    Attributes:
        nodes: The number of latent nodes.
        harmonics: The number of harmonics in each node's kernel. It is at least `nodes`.
        periodic: Whether the axis wraps round.
    """

    nodes: int
    harmonics: int
    periodic: bool

    def first_kernels(self) -> Floats:
        """Orthonormal coefficients of shape (node, harmonic), which give a bump at each node."""
        # With an even number of nodes, the last sine vanishes at the left ends of the cells.
        centres = (np.arange(self.nodes) + 0.5) / self.nodes
        values = (
            Line(centres, np.full(self.nodes, 1 / self.nodes), self.periodic)
            .harmonics(self.nodes)
            .T
        )
        bumps = values / np.linalg.norm(values, axis=0)
        return np.pad(bumps, [(0, 0), (0, self.harmonics - self.nodes)])


def in_space(grid: Grid) -> list[Line]:
    """The axes of a grid, at the true positions of its points."""
    return [
        Line(grid.fractions_along(index), grid.weights_along(index), axis.periodic)
        for index, axis in enumerate(grid.domain.axes)
    ]


def in_frequency(band: Band) -> list[Line]:
    """The axes of a band, on a logarithmic scale, so that every octave has its nodes."""
    lines = []
    for modes, size in zip(band.modes, band.shape, strict=True):
        edges = np.arange(modes - size + 1, modes + 2) - 0.5
        edges = np.arcsinh(edges / 2)
        edges = (edges - edges[0]) / (edges[-1] - edges[0])
        lines.append(Line((edges[1:] + edges[:-1]) / 2, np.diff(edges), periodic=False))
    return lines
