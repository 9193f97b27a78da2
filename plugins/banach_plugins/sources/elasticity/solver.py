"""Linear plane stress on a unit square with a hole, by scikit-fem."""

import numpy as np
import skfem
from skfem.helpers import sym_grad
from skfem.models.elasticity import linear_stress

from banach.geometry import Floats

#: The number of coefficients of a hole's outline, and their standard deviation.
COEFFICIENTS, DEVIATION = 10, 16.0

_AROUND, _ACROSS = 36, 3
_TRACTION = 100.0
_POISSON_RATIO = 0.5
#: Lamé's constants in plane stress. Young's modulus cancels out of the stress, so it is 1.
_LAME = _POISSON_RATIO / (1 - _POISSON_RATIO**2), 1 / (2 + 2 * _POISSON_RATIO)


def hole_radius(coefficients: Floats, angles: Floats) -> Floats:
    """r(a) = 0.2 + 0.2 / (1 + exp w), w = Σₖ (θ₂ₖ₋₂ cos ka + θ₂ₖ₋₁ sin ka) / (√π (k² + 9))."""
    k = np.arange(1, COEFFICIENTS // 2 + 1)[:, None]
    waves = coefficients[0::2, None] * np.cos(k * angles) + coefficients[1::2, None] * np.sin(
        k * angles
    )
    return np.asarray(0.2 + 0.2 / (1 + np.exp(np.sum(waves / (np.pi**0.5 * (k**2 + 9)), axis=0))))


def ring_mesh(coefficients: Floats) -> skfem.MeshQuad2:
    """Nine-node quadrilaterals, whose nodes lie on rays from the hole to the square's sides."""
    steps = np.arange(_AROUND // 2) / (_AROUND // 2)
    side = (1 + 1j * (2 * steps - 1)) / 2
    outer = np.concatenate([side * 1j**quarter for quarter in range(4)])
    inner = hole_radius(coefficients, np.angle(outer)) * outer / np.abs(outer)
    nodes = np.linspace(inner, outer, 2 * _ACROSS + 1) + (0.5 + 0.5j)
    ring, ray = 2 * np.indices((_ACROSS, _AROUND)).reshape(2, -1)
    # Corners, then the middles of the edges, then the centre.
    offsets = [(0, 0), (2, 0), (2, 2), (0, 2), (1, 0), (2, 1), (1, 2), (0, 1), (1, 1)]
    cells = [(ring + i) * len(outer) + (ray + j) % len(outer) for i, j in offsets]
    return skfem.MeshQuad2(np.array([nodes.real.ravel(), nodes.imag.ravel()]), np.array(cells))


def _strain_energy(u: skfem.DiscreteField, v: skfem.DiscreteField, _: object) -> Floats:
    """σ(u) : ε(v), by components, which is several times quicker than with tensors."""
    (u_xx, u_xy), (u_yx, u_yy) = u.grad
    (v_xx, v_xy), (v_yx, v_yy) = v.grad
    first, shear = _LAME
    distortion = 2 * (u_xx * v_xx + u_yy * v_yy) + (u_xy + u_yx) * (v_xy + v_yx)
    return np.asarray(first * (u_xx + u_yy) * (v_xx + v_yy) + shear * distortion)


def _load(basis: skfem.Basis) -> Floats:
    """The forces on the top's nodes. On its straight, equal edges Simpson's rule is exact."""
    top = basis.mesh.facets_satisfying(lambda x: np.isclose(x[1], 1))
    force = _TRACTION / len(top)
    load = np.zeros(basis.N)
    load[basis.facet_dofs[1, top]] = 2 * force / 3
    np.add.at(load, basis.nodal_dofs[1, basis.mesh.facets[:, top]], force / 6)
    return load


def solve(coefficients: Floats) -> tuple[Floats, Floats]:
    """Clamp the bottom of the plate, and pull its top.

    Returns:
        The 972 Gauss points, of shape (2, point), and the von Mises stress at each.
    """
    mesh, element = ring_mesh(coefficients), skfem.ElementVector(skfem.ElementQuad2())
    basis = skfem.Basis(mesh, element, intorder=4)
    stiffness, load = skfem.BilinearForm(_strain_energy).assemble(basis), _load(basis)
    clamped = basis.get_dofs(lambda x: np.isclose(x[1], 0))
    displacement = skfem.solve(*skfem.condense(stiffness, load, D=clamped))
    (xx, xy), (_, yy) = linear_stress(*_LAME)(sym_grad(basis.interpolate(displacement)))
    von_mises = np.sqrt(xx**2 - xx * yy + yy**2 + 3 * xy**2)
    return np.asarray(basis.global_coordinates()).reshape(2, -1), von_mises.ravel()
