"""The eigenvectors of an equation's highest derivative along each axis, with its conditions."""

from functools import lru_cache
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from banach.geometry import Floats
from banach.physics import Term, order
from banach_plugins.sources.equation.forms import Form
from banach_plugins.sources.equation.nodes import Nodes


class Modes(NamedTuple):
    """A derivative of even order, diagonalised on the nodes that no condition decides.

    Attributes:
        eigenvalues: Of shape (mode,).
        to_modes: Of shape (mode, node).
        from_modes: Of shape (node, mode).
    """

    eigenvalues: Array
    to_modes: Array
    from_modes: Array


def modes_of(form: Form, nodes: tuple[Nodes, ...]) -> list[list[Modes]]:
    """The modes of each row of the state, along each axis."""
    return [
        [modes_along(form, row, axis, line) for axis, line in enumerate(nodes)]
        for row in range(len(form.rows))
    ]


@lru_cache(maxsize=64)
def modes_along(form: Form, row: int, axis: int, line: Nodes) -> Modes:
    """The modes of one row along one axis. Each condition counts as its highest derivative."""

    def highest_in(term: Term) -> Floats:
        return np.linalg.matrix_power(line.derivative, order(term, line.axis.name, row))

    constraints = [each for each in form.constraints if (each.row, each.axis) == (row, axis)]
    fixed = [each.layer for each in constraints]
    keep = np.delete(np.eye(line.count), fixed, axis=0)
    extend = keep.T.copy()
    if constraints:
        conditions = np.stack([highest_in(each.residual)[each.face] for each in constraints])
        extend[fixed] = -np.linalg.solve(conditions[:, fixed], conditions @ keep.T)
    eigenvalues, vectors = np.linalg.eig(keep @ highest_in(form.terms[row]) @ extend)
    # Rounding makes some equal eigenvalues a complex pair. This spans the pair with real vectors.
    vectors = vectors.real + vectors.imag
    to_modes, from_modes = np.linalg.solve(vectors, keep), keep.T @ vectors
    return Modes(*map(jnp.asarray, (eigenvalues.real, to_modes, from_modes)))
