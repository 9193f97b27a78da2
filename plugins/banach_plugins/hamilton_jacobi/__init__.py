"""HJ-Net: the solution operator of u_t + H(x, ∇u) = 0, by way of its characteristics.

The method is Lanthaler and Stuart's, from "The parametric complexity of operator learning".
A plugin may add a `Hamiltonian` or a `CharacteristicSolver` by subclassing those named here.
"""

from banach_plugins.hamilton_jacobi.decoders import Mls, PrunedMls, Viscosity
from banach_plugins.hamilton_jacobi.encoder import Characteristics
from banach_plugins.hamilton_jacobi.flows import ExactFlow, FlowObjective, LearnedFlow
from banach_plugins.hamilton_jacobi.hamiltonians import (
    Advection,
    Equation,
    Free,
    Hamiltonian,
    Pendulum,
)
from banach_plugins.hamilton_jacobi.laws import LAWS
from banach_plugins.hamilton_jacobi.solvers import Adaptive, CharacteristicSolver, Rk4, Symplectic
from banach_plugins.hamilton_jacobi.source import HamiltonJacobi

__all__ = ["COMPONENTS", "CharacteristicSolver", "Equation", "Hamiltonian"]

COMPONENTS = (
    *(Characteristics, ExactFlow, LearnedFlow, Mls, PrunedMls, Viscosity),
    *(HamiltonJacobi, FlowObjective),
    *(Free, Pendulum, Advection),
    *(Adaptive, Rk4, Symplectic),
    *LAWS,
)
