"""Moving least squares on fields, and the neighbour search beneath it."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial import KDTree

import banach
from banach import Normaliser, RefusalError, Sampled, raising_refusals
from banach.geometry import PointSet, nearest
from banach.operator.padding import padded_points
from banach_plugins.hamilton_jacobi.decoders.pruned_mls import prune
from banach_plugins.stages.mls.modules import FieldFit
from support import TINY_FNO, circle, grid, heat_pairs, relative, write_problem

pytestmark = pytest.mark.usefixtures("float64")


def cloud(count, seed=0):
    return np.random.default_rng(seed).random((2, count))


def fitted(function, mesh, places, degree):
    latent = Sampled(jnp.asarray(function(*mesh.coordinates))[None], mesh)
    query = PointSet.equally_weighted(mesh.domain, jnp.asarray(places))
    with raising_refusals():
        return np.asarray(FieldFit(Normaliser.identity(1), degree)(latent, query).values[0])


def scattered(points, periodic=False):
    return PointSet.equally_weighted(grid(2, 2, periodic=periodic).domain, jnp.asarray(points))


def test_neighbours_are_exact_in_an_uneven_cloud():
    points, targets = (cloud(500) ** 4).T, cloud(100, seed=1).T
    found = eqx.filter_jit(nearest)(points, targets, 7, (True, False))
    _, expected = KDTree(points, boxsize=[1, 0]).query(targets, 7)
    np.testing.assert_array_equal(found.indices, expected)


def test_pruning_separates_points_and_leaves_no_gap():
    points = cloud(600).T
    kept = np.asarray(eqx.filter_jit(prune)(jnp.asarray(points), jnp.asarray(0.07), 64))
    tree = KDTree(points[kept], boxsize=1)
    assert tree.query(points[kept], 2)[0][:, 1].min() >= 0.07
    assert tree.query(points)[0].max() < 0.07


@pytest.mark.parametrize("layout", ["grid", "points"])
def test_polynomials_are_reproduced_up_to_the_boundary(layout):
    def cubic(x, y):
        return 1 + x - 2 * x * y + y**3

    mesh = grid(9, 12) if layout == "grid" else scattered(cloud(400))
    places = np.hstack([cloud(50, seed=1), [[0, 0, 1, 1], [0, 1, 0, 1]]])
    np.testing.assert_allclose(fitted(cubic, mesh, places, 3), cubic(*places), rtol=0, atol=1e-10)


@pytest.mark.parametrize("layout", ["grid", "points"])
def test_neighbours_are_found_across_a_periodic_seam(layout):
    """With its seam moved to the middle of the box, a function must be fitted just the same."""

    def wave(x, y):
        return np.sin(2 * np.pi * (x + 2 * y))

    def fit_moved(shift):
        points = scattered((cloud(2000) + shift) % 1, periodic=True)
        mesh = grid(41, 41, periodic=True, placement="nodes") if layout == "grid" else points
        return fitted(lambda x, y: wave(x - shift, y - shift), mesh, (places + shift) % 1, 3)

    places = (cloud(40, seed=1) - 0.5) / 20
    np.testing.assert_allclose(fit_moved(0), fit_moved(0.5), rtol=0, atol=1e-10)
    np.testing.assert_allclose(fit_moved(0), wave(*places), rtol=0, atol=5e-3)


@pytest.mark.parametrize("periodic", [False, True])
def test_a_stretched_grid_is_fitted_at_its_own_coordinates(periodic):
    def wave(x, y):
        return np.sin(2 * np.pi * (x + y))

    even = grid(48, 48, periodic=periodic)
    line = even.fractions_along(0)
    mesh = banach.Grid(
        even.domain, even.shape, (tuple(line + 0.1 * np.sin(2 * np.pi * line)), None)
    )
    places = np.hstack([cloud(50, seed=1), [[0.001, 0.999], [0.5, 0.5]]])
    np.testing.assert_allclose(fitted(wave, mesh, places, 4), wave(*places), rtol=0, atol=1e-4)


def test_thin_neighbourhoods_are_refused():
    along_a_line = np.stack([np.linspace(0, 1, 400), np.full(400, 0.3)])
    with pytest.raises(RefusalError, match="too unevenly spread"):
        fitted(np.add, scattered(along_a_line), cloud(54), 3)
    with pytest.raises(RefusalError, match="needs 5 points on each axis"):
        fitted(np.add, grid(4, 12), cloud(54), 3)


def test_an_fno_trains_and_answers_anywhere_through_mls(tmp_path):
    sections = TINY_FNO | {"decoder": "mls", "training": {"epochs": 100, "learning_rate": 0.02}}
    operator = banach.train(write_problem(tmp_path, **sections), tmp_path / "model")
    places = np.random.default_rng(0).uniform(0, 2 * np.pi, 30)
    found = operator.predict(heat_pairs(5, circle(32), seed=1)[0], points=places)
    assert relative(found, heat_pairs(5, places, seed=1)[1]) < 0.1


def test_padding_is_no_neighbour():
    plain = PointSet.equally_weighted(grid(2, 2).domain, cloud(400))
    mesh = padded_points(plain).on_device()
    latent = jnp.where(mesh.mask, mesh.coordinates[0] ** 2, 100.0)
    with raising_refusals():
        found = FieldFit(Normaliser.identity(1), 2)(Sampled(latent[None], mesh), mesh)
    np.testing.assert_allclose(found.values[0, :400], cloud(400)[0] ** 2, atol=1e-6)
