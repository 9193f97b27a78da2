import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from banach import load_spec
from banach_plugins.sources.helmholtz.solver import Medium
from support import grid, relative


def far_field_by_differences(medium, omega, directions, cells, layer=20):
    """Five-point differences for the scattered field, inside a perfectly matched layer."""
    h = 1 / cells
    x = h * np.arange(-layer, cells + layer + 1) - 0.5

    def stretch(x):
        return 1 + 30j * (np.maximum(abs(x) - 0.5, 0) / (layer * h)) ** 2 / (omega * layer * h)

    difference = sparse.diags_array([1.0, -1.0], offsets=[0, -1], shape=(len(x) + 1, len(x))) / h
    faces = sparse.diags_array(1 / stretch(np.append(x, x[-1] + h) - h / 2))
    second = sparse.diags_array(1 / stretch(x)) @ difference.T @ faces @ difference
    points = np.stack(np.meshgrid(x, x, indexing="ij"), -1).reshape(-1, 2)
    eta = omega**2 * medium.contrast(points)
    matrix = sparse.kronsum(second, second) - sparse.diags_array(omega**2 + eta)
    waves = np.exp(1j * omega * points @ [np.cos(directions), np.sin(directions)])
    total = waves + splu(matrix.tocsc()).solve(eta[:, None] * waves)
    born, full = (h**2 * waves.conj().T @ (eta[:, None] * u) for u in (waves, total))
    return born, full


def test_finite_differences_agree_and_the_born_approximation_does_not():
    omega = 18 * np.pi
    medium = Medium.drawn(np.random.default_rng(0), 4, width=0.015, height=0.2)
    real, imaginary = medium.far_field(omega, grid(7, 7, periodic=True))
    born, full = far_field_by_differences(medium, omega, 2 * np.pi * np.arange(7) / 7, cells=200)
    assert relative(real + 1j * imaginary, full) < 0.01 < 0.08 < relative(born, full)


def test_the_inverse_problem_swaps_the_forward_ones_sides():
    forward, inverse = (
        (spec := load_spec(name, ["data.test_samples=2"])).data.test_pairs(spec.problem, (12,))
        for name in ("scattering", "inverse-scattering")
    )
    np.testing.assert_array_equal(forward.inputs.values, inverse.outputs.values)
    np.testing.assert_array_equal(forward.outputs.values, inverse.inputs.values)
