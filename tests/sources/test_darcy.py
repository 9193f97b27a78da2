import numpy as np
import pytest

from banach import load_spec
from banach.training import augmented
from banach_plugins.sources.darcy.solver import solve
from support import grid


def test_a_manufactured_solution_is_reached_at_order_two():
    def error(nodes):
        x, y = np.pi * grid(nodes, nodes).coordinates
        a, u = 2 + x + np.sin(y), np.sin(x) * np.sin(2 * y)
        along_gradient = np.cos(x) * np.sin(2 * y) + 2 * np.cos(y) * np.sin(x) * np.cos(2 * y)
        return abs(solve(a, np.pi**2 * (5 * a * u - along_gradient)) - u).max()

    assert np.log2(error(46) / error(91)) == pytest.approx(2, abs=0.05)


def test_coarse_grids_sample_one_solve():
    spec = load_spec("darcy", ["data.test_samples=2", "data.solver_resolution=61"])
    coarse, fine = (spec.data.test_pairs(spec.problem, (n,)) for n in (21, 61))
    assert set(np.unique(fine.inputs.values)) == {3, 12}
    np.testing.assert_array_equal(fine.inputs.values[..., ::3, ::3], coarse.inputs.values)
    np.testing.assert_array_equal(fine.outputs.values[..., ::3, ::3], coarse.outputs.values)


def test_pairs_moved_by_the_known_symmetries_still_solve_the_equation(float64):
    spec = load_spec("darcy", ["data.test_samples=6", "data.solver_resolution=21"])
    pairs = spec.data.test_pairs(spec.problem, (21,))
    moved = augmented(pairs, spec.problem, spec.problem.symmetries, seed=0)
    assert not np.array_equal(moved.inputs.values, pairs.inputs.values)
    for (a,), (u,) in zip(moved.inputs.values, moved.outputs.values, strict=True):
        np.testing.assert_allclose(solve(a, np.ones_like(a)), u, atol=1e-9)
