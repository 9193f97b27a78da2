"""The plate with a hole, against closed forms and another solver."""

import numpy as np
import pytest

import banach
from banach import BanachError
from banach.io import features_of
from banach.training import augmented
from banach_plugins.sources.elasticity import solver

HOLES = np.random.default_rng(0).normal(0, 16, (5, 10))
#: The radius r(π − a) has the coefficients of r(a), with these signs.
MIRROR = np.array([-1, 1, 1, -1, -1, 1, 1, -1, -1, 1])


def problem_of(holes, folder, samples, test_samples):
    path = folder / f"holes{len(list(folder.iterdir()))}.npy"
    np.save(path, holes)
    counts = [f"data.samples={samples}", f"data.test_samples={test_samples}"]
    return banach.load_spec("elasticity", [f"data.shapes={path}", *counts]).problem


def in_order(points, *arrays):
    """Sorted by a direction in which no two points are level."""
    order = np.argsort(points[0] + np.pi * points[1])
    return np.concatenate([array[:, order] for array in (points, *arrays)])


def test_the_stress_round_a_small_round_hole_is_kirschs(monkeypatch):
    radius = 0.02
    monkeypatch.setattr(solver, "hole_radius", lambda _, angles: np.full_like(angles, radius))
    monkeypatch.setattr(solver, "_ACROSS", 40)
    # With no sideways contraction the clamp disturbs nothing, and the far field is a pure pull.
    monkeypatch.setattr(solver, "_LAME", (0.0, 0.5))
    (x, y), stress = solver.solve(np.zeros(10))

    near = radius / np.hypot(x - 0.5, y - 0.5)
    twice = 2 * np.arctan2(x - 0.5, y - 0.5)
    radial = 50 * (1 - near**2 + (1 - 4 * near**2 + 3 * near**4) * np.cos(twice))
    hoop = 50 * (1 + near**2 - (1 + 3 * near**4) * np.cos(twice))
    shear = 50 * (1 + 2 * near**2 - 3 * near**4) * np.sin(twice)
    expected = np.sqrt(radial**2 - radial * hoop + hoop**2 + 3 * shear**2)
    close = near > 0.2
    assert np.linalg.norm((stress - expected)[close]) < 0.04 * np.linalg.norm(expected[close])
    assert stress.max() == pytest.approx(expected.max(), rel=0.05)
    assert expected.max() > 250


def test_the_published_shapes_give_another_solvers_stress(shared_data):
    folder = shared_data / "geofno_elasticity"
    known = np.load(folder / "first_solves.npz")
    holes = np.load(folder / "theta.npy")[:2]
    for hole, points, stress in zip(holes, known["points"], known["stress"], strict=False):
        found_points, found = solver.solve(hole)
        expected = in_order(points.T, stress[None])
        np.testing.assert_allclose(in_order(found_points, found[None]), expected, rtol=1e-4)


def test_the_first_rows_train_and_the_last_test_as_shuffled_clouds(tmp_path):
    problem = problem_of(HOLES, tmp_path, 2, 1)
    training, test = (
        problem.source.training_pairs(problem),
        problem.source.test_pairs(problem, None),
    )
    assert (len(training), len(test)) == (2, 1)
    for pairs, row in ((training[1:], 1), (test, 4)):
        points, stress = solver.solve(HOLES[row])
        shuffled = pairs.inputs.mesh.coordinates[0]
        assert np.mean(shuffled == points) < 0.1
        found = in_order(shuffled, pairs.inputs.values[0], pairs.outputs.values[0])
        expected = in_order(points, features_of(problem.input, points.T), stress[None])
        np.testing.assert_allclose(found, expected, atol=1e-9)


def test_a_reflected_pair_is_the_solution_for_the_mirrored_hole(tmp_path, float64):
    problem = problem_of([HOLES[0], MIRROR * HOLES[0], HOLES[1]], tmp_path, 2, 1)
    pairs = problem.source.training_pairs(problem)
    moved = augmented(pairs[np.zeros(12, int)], problem, problem.symmetries, seed=0)

    def table(pairs, index):
        inputs, outputs = pairs.inputs, pairs.outputs
        assert np.array_equal(inputs.mesh.coordinates, outputs.mesh.coordinates)
        return in_order(inputs.mesh.coordinates[index], inputs.values[index], outputs.values[index])

    def matches(index):
        return tuple(np.allclose(table(moved, index), table(pairs, n), atol=1e-4) for n in (0, 1))

    assert {matches(index) for index in range(12)} == {(True, False), (False, True)}


@pytest.mark.parametrize(
    ("holes", "message"),
    [(HOLES[:2], "need 3 different holes"), (HOLES[:, :9], "10 finite numbers for each hole")],
)
def test_a_file_of_too_few_or_other_shapes_is_refused(tmp_path, holes, message):
    problem = problem_of(holes, tmp_path, 2, 1)
    with pytest.raises(BanachError, match=message):
        problem.source.training_pairs(problem)
