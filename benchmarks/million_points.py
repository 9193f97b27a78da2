"""The time and peak memory of `banach predict` on one large 3D shape.

    python benchmarks/million_points.py [POINTS ...]

By default it takes 1e5 and 1e6 points, as a shuffled bare cloud and as a VTU file of hexahedra.
The times include start-up, reading, the weights, the features and writing. Linux only.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import meshio
import numpy as np

from banach.geometry import CellMesh
from machine import describe


def trained(folder: Path) -> Path:
    """A network of the default size, briefly trained on boxes. Its accuracy does not matter."""
    rng = np.random.default_rng(0)
    points = rng.random((12, 500, 3)) * rng.uniform(0.8, 1, (12, 1, 3))
    np.savez(folder / "boxes.npz", points=points, u=points.sum(axis=-1))
    file = str(folder / "boxes.npz")
    box = {axis: [0, 1] for axis in "xyz"}
    spec = {
        "input": {"domain": box, "channels": 0, "features": ["distance", "normal"]},
        "output": {"channels": ["u"]},
        "encoder": {"kind": "lift", "width": 48},
        "approximator": "token-attention",
        "decoder": "project",
        "data": {
            "kind": "files",
            "shape": {"file": file, "key": "points"},
            "output": {"file": file, "key": "u"},
        },
        "training": {"epochs": 1, "optimizer": "adamw"},
    }
    (folder / "spec.json").write_text(json.dumps(spec))
    # In a process of its own, since a child's peak memory starts from its parent's.
    measured("train", folder / "spec.json", "--out", folder / "model")
    return folder / "model"


def cloud(folder: Path, count: int) -> list[str | Path]:
    """Write random points in a cube, and give the options of `predict` that read them."""
    np.save(folder / "cloud.npy", 0.9 * np.random.default_rng(1).random((count, 3)))
    return ["--input-points", folder / "cloud.npy", "--out", folder / f"cloud-{count}.npy"]


def hexahedra(folder: Path, count: int) -> list[str | Path]:
    """The same for a mesh with about this many nodes."""
    shape = (round(count ** (1 / 3)),) * 3
    points = 0.9 * np.indices(shape).reshape(3, -1).T / (shape[0] - 1)
    meshio.write_points_cells(
        folder / "cube.vtu", points, CellMesh.structured(points, shape).blocks
    )
    return ["--input", folder / "cube.vtu", "--out", folder / f"predicted-{count}"]


def measured(*arguments: str | Path) -> tuple[float, float]:
    """The seconds and the peak memory in GB of one command, which has no cached programs."""
    with tempfile.TemporaryDirectory() as cache:
        started = time.perf_counter()
        command = [sys.executable, "-m", "banach", *arguments]
        environment = os.environ | {"BANACH_CACHE": cache}
        run = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
        _, status, usage = os.wait4(run.pid, 0)
    if status != 0:
        raise SystemExit(f"banach {arguments[0]} failed")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9


def main(counts: list[int]) -> None:
    print(describe("banach", "jax", "scipy"))
    with tempfile.TemporaryDirectory() as name:
        model = trained(Path(name))
        for shape in (cloud, hexahedra):
            first = None
            for count in counts:
                seconds, memory = measured("predict", model, *shape(Path(name), count))
                first = first or seconds
                print(
                    f"{shape.__name__}, {count:,} points: {seconds:.1f} s "
                    f"({seconds / first:.1f} times the first), {memory:.2f} GB"
                )


if __name__ == "__main__":
    main([round(float(count)) for count in sys.argv[1:] or ("1e5", "1e6")])
