"""Rectangles of random sizes on random graded meshes, with fields that are known in closed form."""

from pathlib import Path

import meshio
import numpy as np
import pandas as pd
from scipy.spatial import Delaunay

BOX = {"x": [0, 2], "y": [0, 1]}
STIFFNESS = {"steel": 3.0, "oak": 1.0}


def rectangle(width, count, rng):
    """Nodes of shape (point, 2) and triangles on [0, width] x [0, 1], crowded towards x = 0."""
    x, y = np.meshgrid(np.linspace(0, 1, count) ** 2, np.linspace(0, 1, count + 1))
    points = rng.permutation(np.stack([width * x.ravel(), y.ravel()], axis=1))
    return points, Delaunay(points).simplices


def depth(points, width):
    """The distance to the rectangle's boundary."""
    return np.min([points[:, 0], width - points[:, 0], points[:, 1], 1 - points[:, 1]], axis=0)


def write_plates(folder, count, seed=0):
    """VTU files, and a table of their loads in another order. `stress` is linear in the inputs."""
    rng, rows = np.random.default_rng(seed), {}
    Path(folder).mkdir()
    for index in range(count):
        width, load, material = rng.uniform(1.5, 2), rng.uniform(1, 2), ["steel", "oak"][index % 2]
        points, triangles = rectangle(width, rng.integers(5, 9), rng)
        level = load + STIFFNESS[material]
        meshio.write_points_cells(
            f"{folder}/plate_{index}.vtu",
            np.pad(points, [(0, 0), (0, 1)]),
            [("triangle", triangles)],
            point_data={"stress": level + 4 * depth(points, width), "thickness": points[:, 0]},
            cell_data={"energy": [level + 4 * depth(points[triangles].mean(axis=1), width)]},
        )
        rows[f"plate_{index}"] = {"load": load, "material": material}
    table = pd.DataFrame.from_dict(rows, "index").rename_axis("case")
    table.sample(frac=1, random_state=seed).to_csv(f"{folder}.csv")
    return table
