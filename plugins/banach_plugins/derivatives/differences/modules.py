"""A matrix for each derivative along each axis."""

from typing import final

from banach import Grid
from banach.geometry import Floats, difference_matrix, spectral_matrix
from banach.physics import Physics
from banach.residuals import GridDiscretisation


@final
class Stencils(GridDiscretisation):
    """Finite differences or Fourier derivatives, axis by axis.

    Args:
        physics: The equations and conditions.
        accuracy: The order of the finite differences.
        spectral: Whether evenly spaced periodic axes take Fourier derivatives.
    """

    def __init__(self, physics: Physics, accuracy: int, *, spectral: bool) -> None:
        super().__init__(physics)
        self._accuracy = accuracy
        self._spectral = spectral

    def matrix(self, grid: Grid, index: int, order: int) -> Floats:
        axis = grid.domain.axes[index]
        if self._spectral and axis.periodic and not grid.is_stretched(index):
            return spectral_matrix(grid, index, order)
        return difference_matrix(grid, index, order, self._accuracy, self.lean(axis.name, order))
