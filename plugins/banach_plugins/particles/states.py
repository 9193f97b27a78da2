"""The numbers that particles carry."""

from typing import TypeAlias

import numpy as np
from jaxtyping import Array, Float

from banach.geometry import Floats
from banach.spaces import Domain

#: Of shape (2 × dimension + 1, ...): the positions q, then the momenta p, then the value z.
State: TypeAlias = Float[Array, "attributes ..."]


def unpack(state: State) -> tuple[Array, Array, Array]:
    """The positions and momenta, each of shape (dimension, ...), and the values."""
    dimension = len(state) // 2
    return state[:dimension], state[dimension:-1], state[-1]


def positions_in(domain: Domain, fractions: Floats) -> Floats:
    """Physical positions from fractions of the box, both of shape (dimension, ...)."""
    axes = zip(domain.axes, fractions, strict=True)
    return np.stack([axis.lower + axis.length * fraction for axis, fraction in axes])
