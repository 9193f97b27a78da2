"""The formats that meshio reads, and the XML files that list several of those."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from functools import lru_cache
from html import unescape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree import ElementTree

import meshio
import numpy as np
from numpy.typing import NDArray

from banach import BanachError
from banach_plugins.readers.meshes.series import Series


def read_series(path: Path) -> Series:
    suffix = path.suffix.lower()
    if suffix == ".pvd":
        return _collection(path)
    if suffix in (".xdmf", ".xmf"):
        return _xdmf(path)
    mesh = read_mesh(path)
    return Series(lambda _: mesh, declared=_declared(path))


def read_mesh(path: Path) -> meshio.Mesh:
    """One state. meshio's own `read` is not used, since it ends the process on a bad file."""
    suffix = path.suffix.lower()
    if suffix == ".pvtu":
        pieces = ElementTree.parse(path).iter("Piece")
        return _merged([read_mesh(path.parent / each.attrib["Source"]) for each in pieces])
    module = {".vtu": meshio.vtu, ".vtk": meshio.vtk, ".msh": meshio.gmsh}.get(suffix)
    if module is None:
        raise _unreadable(path, "a series may list only .vtu, .pvtu and .vtk files")
    # What meshio would warn of is found, and named, by comparing with what the file declares.
    with redirect_stderr(io.StringIO()), _without_text(path) as readable:
        try:
            mesh = module.read(str(readable))
        except meshio.ReadError as error:
            raise _unreadable(path, str(error) or "it is not in that format") from None
    if suffix == ".vtu":
        declared = sum(map(int, re.findall(rb'NumberOfCells="\s*(\d+)', _markup(path))))
        if declared != (found := sum(len(block) for block in mesh.cells)):
            raise _unreadable(path, f"only {found} of its {declared} cells are of known kinds")
    return mesh


@contextmanager
def _without_text(path: Path) -> Iterator[Path]:
    """The file or, if it has arrays of text, which stop meshio, a copy without those."""
    if path.suffix.lower() != ".vtu" or b'type="String"' not in _markup(path):
        yield path
        return
    markup, tag, raw = path.read_bytes().partition(b"<AppendedData")
    text_array = rb'<((?:Data)?Array)\b[^>]*type="String"(?:[^>]*/>|.*?</\1>)'
    with TemporaryDirectory(prefix="banach-") as folder:
        copy = Path(folder, path.name)
        copy.write_bytes(re.sub(text_array, b"", markup, flags=re.S) + tag + raw)
        yield copy


def _markup(path: Path) -> bytes:
    """A VTK XML file up to its raw data, after which it is no longer XML."""
    return path.read_bytes().partition(b"<AppendedData")[0]


def _declared(path: Path) -> list[str]:
    if path.suffix.lower() not in (".vtu", ".pvtu"):
        return []
    sections = re.findall(rb"<(P?(?:Point|Cell)Data)\b[^>]*(?<!/)>(.*?)</\1>", _markup(path), re.S)
    names = re.findall(rb'Array\b[^>]*\bName="([^"]*)"', b"".join(body for _, body in sections))
    return [unescape(name.decode()) for name in names]


def _collection(path: Path) -> Series:
    """A PVD file, which lists the files of each time."""
    files: dict[float, list[Path]] = {}
    for entry in ElementTree.parse(path).iter("DataSet"):
        time = float(entry.get("timestep") or 0)
        files.setdefault(time, []).append(path.parent / entry.attrib["file"])
    times = sorted(files)
    if not times:
        raise _unreadable(path, "it lists no files")
    absent = [file for listed in files.values() for file in listed if not file.is_file()]
    if absent:
        raise BanachError(
            f"{path} lists {absent[0]}, which is not there", hint="copy all its files"
        )

    @lru_cache(maxsize=1)
    def step(index: int) -> meshio.Mesh:
        return _merged([read_mesh(file) for file in files[times[index]]])

    return Series(step, times, _declared(files[times[-1]][0]))


def _merged(pieces: list[meshio.Mesh]) -> meshio.Mesh:
    """The pieces of a mesh that several processes wrote, without the cells that they repeat."""
    if len(pieces) == 1:
        return pieces[0]
    points = np.concatenate([piece.points for piece in pieces])
    _, kept, renumbered = np.unique(points, axis=0, return_index=True, return_inverse=True)
    starts = np.cumsum([0, *(len(piece.points) for piece in pieces)])
    point_names = set.intersection(*(set(piece.point_data) for piece in pieces))
    cell_names = set.intersection(*(set(piece.cell_data) for piece in pieces))
    cells, seen = [], set()
    cell_data: dict[str, list[NDArray[Any]]] = {name: [] for name in sorted(cell_names)}
    for piece, start in zip(pieces, starts, strict=False):
        for index, block in enumerate(piece.cells):
            nodes = renumbered.ravel()[block.data + start]
            keys = [row.tobytes() for row in np.sort(nodes)]
            is_new = np.array([key not in seen for key in keys], bool)
            seen.update(keys)
            cells.append((block.type, nodes[is_new]))
            for name, blocks in cell_data.items():
                blocks.append(piece.cell_data[name][index][is_new])
    point_data = {
        name: np.concatenate([piece.point_data[name] for piece in pieces])[kept]
        for name in sorted(point_names)
    }
    return meshio.Mesh(points[kept], cells, point_data, cell_data)


def _xdmf(path: Path) -> Series:
    root = ElementTree.parse(path)
    for item in root.iter("DataItem"):
        if item.get("ItemType") in ("HyperSlab", "Function") or "|" in (item.text or ""):
            raise _unreadable(path, "its arrays are hyperslabs or functions of others")
    attributes = list(root.iter("Attribute"))
    if any(each.get("ItemType") == "FiniteElementFunction" for each in attributes):
        raise _unreadable(path, "it is a checkpoint, with values by degree of freedom")
    declared = [each.get("Name", "") for each in attributes]
    if not any(grid.get("CollectionType") == "Temporal" for grid in root.iter("Grid")):
        mesh = meshio.xdmf.read(str(path))
        return Series(lambda _: mesh, declared=declared)
    with meshio.xdmf.TimeSeriesReader(path) as reader:
        points, cells = reader.read_points_cells()
        states = [reader.read_data(index) for index in range(reader.num_steps)]
    times = [time for time, _, _ in states]
    return Series(lambda index: meshio.Mesh(points, cells, *states[index][1:]), times, declared)


def _unreadable(path: Path, cause: str) -> BanachError:
    return BanachError(
        f"cannot read {path}: {cause}",
        hint="save it as VTU, from the solver or from ParaView",
        key=("file",),
    )
