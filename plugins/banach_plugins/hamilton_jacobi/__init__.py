"""HJ-Net: the solution operator of u_t + H(x, ∇u) = 0, by way of its characteristics.

The method is Lanthaler and Stuart's, from "The parametric complexity of operator learning".
A plugin may add a `Hamiltonian`, a `CharacteristicSolver` or a `GridSolver` by subclassing it.
"""

from banach_plugins.hamilton_jacobi.equation import Equation, Hamiltonian
from banach_plugins.hamilton_jacobi.grid.settings import GridSolver
from banach_plugins.hamilton_jacobi.grid.snapshots import Snapshot
from banach_plugins.hamilton_jacobi.solvers.settings import CharacteristicSolver

__all__ = ["CharacteristicSolver", "Equation", "GridSolver", "Hamiltonian", "Snapshot"]
