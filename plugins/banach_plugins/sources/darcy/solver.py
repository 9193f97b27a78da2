"""−∇·(a∇u) = f on the unit square's nodes, with u = 0 on the boundary.

Five-point differences with arithmetic face averages, solved by conjugate gradients with a
multigrid preconditioner.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg, splu

from banach import BanachError
from banach.geometry import Floats

#: A grid with no more cells than this on an axis is solved directly.
_DIRECT_CELLS = 32
#: The weight of each Jacobi smoothing step.
_DAMPING = 0.8


def solve(permeability: Floats, forcing: Floats) -> Floats:
    """The solution u, from a and f. All three have the shape (node, node)."""
    cells = len(permeability) - 1
    matrix = _stiffness(permeability)
    preconditioner = LinearOperator(matrix.shape, _v_cycle(matrix, cells), dtype=float)
    load = forcing[1:-1, 1:-1].ravel() / cells**2
    interior, failed = cg(matrix, load, rtol=1e-8, maxiter=1000, M=preconditioner)
    if failed:
        raise BanachError("the solver did not converge", hint="bring the permeabilities closer")
    return np.pad(interior.reshape(cells - 1, cells - 1), 1)


def _stiffness(permeability: Floats) -> Any:
    """The sparse matrix of −∇·(a∇u) on the interior nodes, times the square of the spacing."""
    # The permeability on the faces between nodes, along each axis.
    down = (permeability[1:, 1:-1] + permeability[:-1, 1:-1]) / 2
    across = (permeability[1:-1, 1:] + permeability[1:-1, :-1]) / 2
    diagonal = down[1:] + down[:-1] + across[:, 1:] + across[:, :-1]
    # The last node of a row is not the neighbour of the first node of the next.
    beside = np.pad(across[:, 1:-1], ((0, 0), (0, 1))).ravel()[:-1]
    below = down[1:-1].ravel()
    width = len(diagonal)
    bands = [-below, -beside, diagonal.ravel(), -beside, -below]
    return sparse.diags_array(bands, offsets=[-width, -1, 0, 1, width], format="csr")


def _v_cycle(matrix: Any, cells: int) -> Callable[[Any], Any]:
    """A function that solves with `matrix` approximately, by one multigrid V-cycle."""
    if cells <= _DIRECT_CELLS:
        return splu(matrix.tocsc()).solve
    prolong, restrict = _transfers(cells)
    coarse = _v_cycle(restrict @ matrix @ prolong, (cells + 1) // 2)
    jacobi = _DAMPING / matrix.diagonal()

    def cycle(residual: Any) -> Any:
        correction = jacobi * residual
        correction += prolong @ coarse(restrict @ (residual - matrix @ correction))
        return correction + jacobi * (residual - matrix @ correction)

    return cycle


@cache
def _transfers(cells: int) -> tuple[Any, Any]:
    """Bilinear interpolation from half as many cells, and its transpose."""
    coarse = (cells + 1) // 2
    distances = np.subtract.outer(np.arange(1, cells) * coarse / cells, np.arange(1, coarse))
    hats = sparse.csr_array(np.maximum(1 - np.abs(distances), 0))
    prolong = sparse.kron(hats, hats, format="csr")
    return prolong, prolong.T.tocsr()
