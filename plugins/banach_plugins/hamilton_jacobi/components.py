"""Everything that HJ-Net registers."""

from banach import Component
from banach_plugins.hamilton_jacobi.decoders.settings import PrunedMls, Viscosity
from banach_plugins.hamilton_jacobi.encoder.settings import Characteristics
from banach_plugins.hamilton_jacobi.flows.settings import ExactFlow, FlowObjective, LearnedFlow
from banach_plugins.hamilton_jacobi.grid.settings import Weno
from banach_plugins.hamilton_jacobi.hamiltonians import Advection, Free, Pendulum
from banach_plugins.hamilton_jacobi.laws.settings import (
    CharacteristicEquations,
    EnergyConservation,
    Semigroup,
    Symplecticity,
)
from banach_plugins.hamilton_jacobi.points.settings import LeastAction, StateEncoder, ValueDecoder
from banach_plugins.hamilton_jacobi.points.source import HamiltonJacobiPoints
from banach_plugins.hamilton_jacobi.solvers.settings import Adaptive, Rk4, Symplectic
from banach_plugins.hamilton_jacobi.source.settings import HamiltonJacobi

COMPONENTS: tuple[type[Component], ...] = (
    Characteristics,
    ExactFlow,
    LearnedFlow,
    PrunedMls,
    Viscosity,
    HamiltonJacobi,
    StateEncoder,
    LeastAction,
    ValueDecoder,
    HamiltonJacobiPoints,
    FlowObjective,
    Free,
    Pendulum,
    Advection,
    Adaptive,
    Rk4,
    Symplectic,
    Weno,
    CharacteristicEquations,
    EnergyConservation,
    Symplecticity,
    Semigroup,
)
