"""The formats that need VTK, which converts them to VTU in a process of its own."""

import json
import subprocess
import sys
from importlib import util
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial import KDTree

from banach import BanachError
from banach_plugins.readers.meshes.meshio_files import read_mesh
from banach_plugins.readers.meshes.series import Series


def read_series(path: Path) -> Series:
    if util.find_spec("vtkmodules") is None:
        hint = 'install Banach with its extra: pip install ".[vtk]"'
        raise BanachError(f"reading {path} needs VTK", hint=hint, key=("file",))
    with TemporaryDirectory(prefix="banach-") as name:
        folder, converter = Path(name), Path(__file__).with_name("vtk_converter.py")
        command = [sys.executable, "-P", str(converter), str(path.absolute()), name]
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False
        )
        if done.returncode:
            said = done.stderr.strip().rpartition("\n")[2][:200]
            raise BanachError(
                f"cannot read {path}: " + (said if done.returncode > 0 else "VTK crashed on it"),
                hint="check that the case is whole, or save it as VTU from the solver",
                key=("file",),
            )
        summary = json.loads((folder / "summary.json").read_text("utf-8"))
        states = [read_mesh(folder / f"{index}.vtu") for index in range(len(summary["times"]) or 1)]
    tree = KDTree(states[-1].points)
    states[-1].point_sets = {
        tag: np.unique(tree.query(points)[1]) for tag, points in summary["tags"].items() if points
    }
    return Series(states.__getitem__, summary["times"], summary["fields"])
