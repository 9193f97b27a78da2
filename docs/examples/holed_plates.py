"""Plates with an elliptical hole: graded triangle meshes, their stress, and VTU files.

A plate is 200 by 100 mm. Its right edge is pulled by a uniform load, and its other three edges
slide on rollers. The stress then depends on the material through Poisson's ratio, and is smooth at
the corners. This file stands in for your own mesher and solver, and does not use Banach.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import matplotlib.pyplot as plt
import meshio
import numpy as np
import pandas as pd
import skfem
from scipy.sparse import block_array, coo_array
from scipy.sparse.linalg import splu
from scipy.spatial import Delaunay, KDTree

SIZE = np.array([200.0, 100.0])
POISSONS_RATIO = {"aluminium": 0.33, "cast iron": 0.21, "steel": 0.29}
#: How fast the cells grow with the distance from the hole.
GRADING = 0.25


@dataclass(frozen=True)
class Plate:
    """One case.

    Attributes:
        centre: The hole's centre, in mm.
        axes: The matrix that maps the unit circle to the hole's outline.
        load: The pull on the right edge, in MPa.
        material: A key of `POISSONS_RATIO`.
        hole_nodes: The number of nodes round the hole, on the usual mesh.
        largest_cell: The cells' size far from the hole, in mm, on the usual mesh.
    """

    centre: np.ndarray
    axes: np.ndarray
    load: float
    material: str
    hole_nodes: int
    largest_cell: float

    @classmethod
    def random(cls, rng):
        angle = rng.uniform(0, np.pi)
        rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        return cls(
            centre=rng.uniform([80, 42], [120, 58]),
            axes=rotation * rng.uniform(11, 22, 2),
            load=round(rng.uniform(20, 50), 2),
            material=str(rng.choice(list(POISSONS_RATIO))),
            hole_nodes=int(rng.integers(48, 65)),
            largest_cell=rng.uniform(8, 11),
        )

    def on_circle(self, points):
        """Points of shape (point, 2), mapped so that the hole is the unit circle."""
        return np.linalg.solve(self.axes, (points - self.centre).T).T

    def from_circle(self, points):
        return self.centre + points @ self.axes.T


def graded_mesh(plate, rng, *, hole=1, everywhere=1):
    """Nodes of shape (node, 2) and triangles of shape (cell, 3).

    Args:
        plate: The case.
        rng: Scatters the inner nodes.
        hole: How many times finer than usual the mesh is at the hole.
        everywhere: How many times finer than usual all of it is.
    """
    angles = np.linspace(0, 2 * np.pi, plate.hole_nodes * hole * everywhere, endpoint=False)
    outline = plate.from_circle(np.stack([np.cos(angles), np.sin(angles)], axis=1))
    spacings = np.linalg.norm(outline - np.roll(outline, 1, axis=0), axis=1)
    largest, outline_tree = plate.largest_cell / everywhere, KDTree(outline)

    def size_at(points):
        distances, nearest = outline_tree.query(points)
        return np.minimum(spacings[nearest] + GRADING / everywhere * distances, largest)

    boundary = np.concatenate([outline, _edge_nodes(0.8 * largest)])
    candidates = _candidates(plate, size_at, spacings.min(), rng)
    points = _thinned(boundary, candidates, size_at)
    for _ in range(3):
        points = _smoothed(points, _triangles(points, len(outline)), len(boundary))
    return points, _triangles(points, len(outline))


def _edge_nodes(spacing):
    corners = SIZE * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    edges = []
    for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        count = round(np.linalg.norm(end - start) / spacing)
        edges.append(np.linspace(start, end, count, endpoint=False))
    return np.concatenate(edges)


def _candidates(plate, size_at, smallest, rng):
    """Random points in the plate, several for each cell that is wanted."""
    points = SIZE * rng.random((int(6 * SIZE.prod() / smallest**2), 2))
    points = points[np.linalg.norm(plate.on_circle(points), axis=1) > 1]
    sizes = size_at(points)
    is_inside = np.minimum(points, SIZE - points).min(axis=1) > sizes / 2
    return points[is_inside & (rng.random(len(points)) < (smallest / sizes) ** 2)]


def _thinned(boundary, candidates, size_at):
    """The boundary's nodes, and then each candidate that is not too near an earlier node."""
    points = np.concatenate([boundary, candidates])
    tree, radii = KDTree(points), 0.8 * size_at(points)
    is_free, kept = np.ones(len(points), bool), []
    for index in range(len(points)):
        if index < len(boundary) or is_free[index]:
            kept.append(index)
            is_free[tree.query_ball_point(points[index], radii[index])] = False
    return points[kept]


def _triangles(points, hole_nodes):
    """The hole's nodes come first. It is convex, so a triangle of those alone is inside it."""
    triangles = Delaunay(points).simplices
    return triangles[(triangles >= hole_nodes).any(axis=1)]


def _smoothed(points, triangles, fixed):
    """All but the first `fixed` nodes, moved to the mean of their neighbours."""
    ends = triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()
    links = coo_array((np.ones(triangles.size), ends)).tocsr()
    means = links @ points / links.sum(axis=1)[:, None]
    return np.concatenate([points[:fixed], means[fixed:]])


def von_mises(plate, points, triangles, halvings=1):
    """The von Mises stress at the nodes in MPa, in plane stress with quadratic, curved elements.

    Args:
        plate: The case.
        points: The nodes.
        triangles: The cells.
        halvings: How often the cells are halved for the solve, to make it more accurate.
    """
    mesh = skfem.MeshTri(np.ascontiguousarray(points.T), np.ascontiguousarray(triangles.T))
    for _ in range(halvings):
        mesh = mesh.refined()  # the old nodes keep their numbers
        mesh = _fitted_to_hole(plate, mesh, mesh.boundary_nodes())
    midpoints = mesh.nvertices + mesh.boundary_facets()
    curved = _fitted_to_hole(plate, skfem.MeshTri2.from_mesh(mesh), midpoints)
    ratio = POISSONS_RATIO[plate.material]
    displacements = _displacements(skfem.Basis(curved, skfem.ElementTriP2()), ratio, plate.load)

    corners = np.array([[0.0, 1, 0], [0, 0, 1]]), np.ones(3)
    at_corners = skfem.Basis(curved, skfem.ElementTriP2(), quadrature=corners)
    (u_x, u_y), (v_x, v_y) = (at_corners.interpolate(each).grad for each in displacements)
    stresses = u_x + ratio * v_y, v_y + ratio * u_x, (1 - ratio) / 2 * (u_y + v_x)
    nodes = curved.t.T.ravel()
    xx, yy, xy = (np.bincount(nodes, each.ravel()) / np.bincount(nodes) for each in stresses)
    return np.sqrt(xx**2 - xx * yy + yy**2 + 3 * xy**2)[: len(points)]


def _fitted_to_hole(plate, mesh, boundary_nodes):
    """The mesh, with those of the nodes that are not on an outer edge moved onto the ellipse."""
    points = mesh.doflocs.T.copy()
    from_edges = np.minimum(points, SIZE - points).min(axis=1)
    on_hole = boundary_nodes[from_edges[boundary_nodes] > 1e-6]
    directions = plate.on_circle(points[on_hole])
    points[on_hole] = plate.from_circle(directions / np.linalg.norm(directions, axis=1)[:, None])
    return replace(mesh, doflocs=np.ascontiguousarray(points.T))


def _displacements(basis, ratio, load):
    """Along x and along y, for E / (1 − ν²) = 1. The stress does not depend on that factor."""

    def products(test, trial):
        return skfem.BilinearForm(lambda u, v, _: v.grad[test] * u.grad[trial]).assemble(basis)

    xx, yy, xy, shear = products(0, 0), products(1, 1), products(0, 1), (1 - ratio) / 2
    coupling = ratio * xy + shear * xy.T
    stiffness = block_array([[xx + shear * yy, coupling], [coupling.T, yy + shear * xx]]).tocsc()
    right_edge = basis.boundary(lambda x: np.isclose(x[0], SIZE[0]))
    pull = skfem.LinearForm(lambda v, _: load * v).assemble(right_edge)
    forces = np.concatenate([pull, np.zeros_like(pull)])

    x, y = basis.doflocs
    is_held = np.concatenate([np.isclose(x, 0), np.isclose(y, 0) | np.isclose(y, SIZE[1])])
    free = np.flatnonzero(~is_held)
    factors = splu(
        stiffness[free][:, free],
        "MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )
    solution = np.zeros(len(forces))
    solution[free] = factors.solve(forces[free])
    return solution.reshape(2, -1)


def write_plates(folder, count, seed, *, hole=1, everywhere=1):
    """Write `folder/plate_NNN.vtu` with the field `von_mises`, and the loads as `folder.csv`.

    A seed gives the same plates however fine their meshes are. Files that exist are kept.
    """
    folder, rows = Path(folder), {}
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        plate, file = Plate.random(rng), folder / f"plate_{number:03}.vtu"
        rows[file.stem] = {"load": plate.load, "material": plate.material}
        if file.exists():
            continue
        points, triangles = graded_mesh(plate, rng, hole=hole, everywhere=everywhere)
        stress = von_mises(plate, points, triangles, halvings=1 if everywhere == 1 else 0)
        in_3d = np.pad(points, [(0, 0), (0, 1)])
        meshio.write_points_cells(file, in_3d, [("triangle", triangles)], {"von_mises": stress})
    pd.DataFrame.from_dict(rows, "index").rename_axis("case").to_csv(folder.with_suffix(".csv"))


def errors_in(file):
    """The relative errors of a file's `von_mises_predicted`: in L² by area, and of the peak."""
    mesh = meshio.read(file)
    triangles = mesh.cells_dict["triangle"]
    corners = mesh.points[triangles, :2]
    areas = abs(np.linalg.det(corners[:, 1:] - corners[:, :1]))
    weights = np.bincount(triangles.ravel(), np.repeat(areas, 3))
    truth, found = (mesh.point_data[key].ravel() for key in ("von_mises", "von_mises_predicted"))
    by_area = np.sqrt(weights @ (found - truth) ** 2 / (weights @ truth**2))
    return by_area, abs(found.max() / truth.max() - 1)


def draw(files, names=("von_mises", "von_mises_predicted")):
    """A figure with a row for each file and a column for each field. The first shows the mesh."""
    size = 4 * len(names) + 1, 2.1 * len(files)
    figure, rows = plt.subplots(
        len(files), len(names), figsize=size, layout="constrained", squeeze=False
    )
    for row, file in zip(rows, files, strict=True):
        mesh = meshio.read(file)
        cells = *mesh.points[:, :2].T, mesh.cells_dict["triangle"]
        highest = mesh.point_data[names[0]].max()
        for axis, name in zip(row, names, strict=True):
            values = mesh.point_data[name].ravel()
            colours = axis.tripcolor(*cells, values, shading="gouraud", vmin=0, vmax=highest)
            axis.set(aspect="equal", xticks=[], yticks=[], xlim=(0, SIZE[0]), ylim=(0, SIZE[1]))
            axis.set_title(f"{name}: peak {values.max():.0f} MPa", fontsize="medium")
        row[0].triplot(*cells, color="white", linewidth=0.2)
        figure.colorbar(colours, ax=row, label="MPa")
    return figure
