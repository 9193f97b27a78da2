"""Quadrature, boundaries and features of meshes, against closed forms."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull, Delaunay

from banach import BanachError
from banach.geometry import CellMesh, boundary_of, outlined, shape_features
from banach.geometry.boundaries import check_folds

RNG = np.random.default_rng(0)
SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float)
CUBE = np.array([[*corner, z] for z in (0, 1) for corner in SQUARE])
TETRA, WEDGE = CUBE[[0, 1, 3, 4]], CUBE[[0, 1, 3, 4, 5, 7]]
PYRAMID = np.array([*CUBE[:4], [0.5, 0.5, 1]])
RING = [(0, 1), (1, 2), (2, 3), (3, 0)]
EDGES = [*RING, *((a + 4, b + 4) for a, b in RING), *((a, a + 4) for a in range(4))]
FACES = [(0, 7), (1, 6), (0, 5), (3, 6), (0, 2), (4, 6), (0, 6)]
CELLS = {
    "triangle": (SQUARE[[0, 1, 3]], []),
    "triangle6": (SQUARE[[0, 1, 3]], [(0, 1), (1, 2), (2, 0)]),
    "quad": (SQUARE, []),
    "quad8": (SQUARE, RING),
    "quad9": (SQUARE, [*RING, (0, 2)]),
    "tetra": (TETRA, []),
    "tetra10": (TETRA, [(0, 1), (1, 2), (2, 0), (0, 3), (1, 3), (2, 3)]),
    "hexahedron": (CUBE, []),
    "hexahedron20": (CUBE, EDGES),
    "hexahedron27": (CUBE, EDGES + FACES),
    "wedge": (WEDGE, []),
    "pyramid": (PYRAMID, []),
}


@pytest.mark.parametrize("kind", CELLS)
def test_each_kind_of_cell_has_its_volume_centroid_and_surface(kind):
    corners, middles = CELLS[kind]
    nodes = np.array([*corners, *(corners[list(pair)].mean(axis=0) for pair in middles)])
    centroid = [0.5, 0.5, 0.25] if kind == "pyramid" else corners.mean(axis=0)
    skew = np.eye(nodes.shape[1]) + 0.3 * RNG.random(2 * [nodes.shape[1]])
    mesh, hull = (
        CellMesh(nodes @ skew, [(kind, np.arange(len(nodes))[None])]),
        ConvexHull(corners @ skew),
    )
    mesh.check()
    weights = mesh.weights("point")
    assert weights.min() > 0
    assert weights.sum() == pytest.approx(hull.volume)
    np.testing.assert_allclose(weights @ mesh.points / hull.volume, centroid @ skew)
    np.testing.assert_allclose(mesh.positions("cell")[0], centroid @ skew)
    inside = RNG.dirichlet(np.ones(len(corners)), 20) @ corners @ skew
    depths = -(inside @ hull.equations[:, :-1].T + hull.equations[:, -1])
    found = shape_features(mesh, inside, ["distance"])[0]
    np.testing.assert_allclose(found, depths.min(axis=1), atol=2e-3)


def annulus(count):
    """An O-grid from radius 1 to 2, graded towards the hole, whose seam has each node twice."""
    radii, angles = 1 + np.linspace(0, 1, count) ** 2, np.linspace(0, 2 * np.pi, 8 * count)
    points = np.outer(radii, np.exp(1j * angles)).ravel()
    mesh = CellMesh.structured(np.stack([points.real, points.imag], 1), (count, 8 * count))
    return CellMesh(mesh.points, mesh.blocks, {"hole": np.arange(8 * count)})


def test_quadrature_on_a_graded_mesh_is_of_second_order():
    def error(count):
        mesh = annulus(count)
        return abs(mesh.weights("point") @ np.sum(mesh.points**2, axis=1) - 7.5 * np.pi)

    assert np.log2(error(9) / error(17)) == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize("has_cells", [True, False])
def test_distance_and_normal_are_those_of_the_annulus(has_cells):
    mesh = annulus(20)
    radii = np.linalg.norm(mesh.points, axis=1)
    shape = mesh if has_cells else outlined(RNG.permutation(mesh.points.round(12)))
    distance, *normal = shape_features(shape, mesh.points, ["distance", "normal"])
    np.testing.assert_allclose(distance, np.minimum(radii - 1, 2 - radii), atol=1e-3)
    np.testing.assert_allclose(normal, mesh.points.T / radii * np.sign(radii - 1.5), atol=0.03)


def test_a_tag_gives_the_distance_to_its_part():
    mesh = annulus(10)
    (found,) = shape_features(mesh, mesh.points, [], ["hole"])
    np.testing.assert_allclose(found, np.linalg.norm(mesh.points, axis=1) - 1, atol=1e-3)
    with pytest.raises(BanachError, match="no boundary 'inlet'"):
        shape_features(mesh, mesh.points, [], ["inlet"])


def test_a_surface_has_its_area_and_outward_normals_however_its_cells_are_numbered():
    points = RNG.standard_normal((2000, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    sphere = CellMesh.of_array(points, RNG.permuted(ConvexHull(points).simplices, axis=1))
    sphere.check()
    assert sphere.weights("point").sum() == pytest.approx(4 * np.pi, rel=0.01)
    np.testing.assert_allclose(shape_features(sphere, points, ["normal"]).T, points, atol=0.15)


def test_values_move_between_nodes_and_cells():
    points = np.concatenate([SQUARE, RNG.random((200, 2))])
    mesh = CellMesh.of_array(points, Delaunay(points).simplices)
    np.testing.assert_allclose(mesh.at_cells(points), mesh.positions("cell"))
    values = RNG.random(len(mesh.weights("cell")))
    assert mesh.weights("point") @ mesh.at_points(values) == pytest.approx(
        mesh.weights("cell") @ values
    )


@pytest.mark.parametrize("is_numbered_either_way", [False, True])
@pytest.mark.parametrize("fault", ["none", "degenerate", "inverted"])
def test_a_faulty_cell_is_refused(fault, is_numbered_either_way):
    points = np.stack(np.meshgrid(*2 * [np.linspace(0, 1, 12)]), -1).reshape(-1, 2)
    cells = Delaunay(points).simplices
    if is_numbered_either_way:
        cells = RNG.permuted(cells, axis=1)
    points[65] += {"none": 0, "degenerate": [1 / 11, 0], "inverted": [0.15, 0.02]}[fault]
    mesh = CellMesh.of_array(points, cells)

    def check():
        mesh.check()
        check_folds(mesh, boundary_of(mesh))
        return mesh.weights("point").sum()

    if fault == "none":
        assert check() == pytest.approx(1)
    else:
        with pytest.raises(BanachError, match=fault):
            check()


def test_an_array_of_wedges_or_of_a_surfaces_quadrilaterals_is_known_by_its_nodes():
    assert CellMesh.of_array(WEDGE, np.arange(6)[None]).weights("cell").sum() == pytest.approx(0.5)
    two_faces = CellMesh.of_array(CUBE, np.array([[0, 1, 2, 3], [0, 1, 5, 4]]))
    np.testing.assert_allclose(two_faces.weights("cell"), 1)
    assert CellMesh.of_array(CUBE, Delaunay(CUBE).simplices).weights("cell").sum() == pytest.approx(
        1
    )
    quadratic = np.array([*TETRA[:3], *(TETRA[:3] + TETRA[[1, 2, 0]]) / 2])
    assert CellMesh.of_array(quadratic, np.arange(6)[None]).blocks[0][0] == "triangle6"
