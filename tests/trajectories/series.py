"""Writes runs on a mesh as ParaView's series."""

from pathlib import Path

import meshio
import numpy as np


def write_series(name, points, cells, states):
    """A .pvd file, with a .vtu for each state at the times 0, 2, 4, ..."""
    listed = ""
    for frame, state in enumerate(states):
        file = f"{name}_{frame}.vtu"
        fields = {"T": state, "depth": points[:, 0]}
        meshio.write_points_cells(file, np.pad(points, [(0, 0), (0, 1)]), cells, fields)
        listed += f'<DataSet timestep="{2 * frame}" file="{file}"/>'
    Path(f"{name}.pvd").write_text(f"<VTKFile><Collection>{listed}</Collection></VTKFile>")
