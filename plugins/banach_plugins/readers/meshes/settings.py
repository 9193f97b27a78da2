"""The readers of mesh files. A format's library is imported only when such a file is opened."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, final

from banach import Reader

if TYPE_CHECKING:
    from collections.abc import Mapping
    from pathlib import Path

    from banach.geometry import Floats, Location
    from banach.io import Entry
    from banach_plugins.readers.meshes.series import Series


class _MeshReader(Reader):
    default_key = "mesh"
    holds_meshes = True

    @abstractmethod
    def _series(self, path: Path) -> Series: ...

    def entries(self, path: Path) -> Mapping[str, Entry]:
        from banach_plugins.readers.meshes.entries import entries_of

        return entries_of(self._series(path), path)

    def add_fields(
        self,
        source: Path,
        target: Path,
        fields: Mapping[str, Floats],
        location: Location,
        *,
        alone: bool = False,
    ) -> None:
        from banach_plugins.readers.meshes.copies import write_copy

        write_copy(self._series(source), target, fields, location, alone=alone)


@final
class Meshes(_MeshReader):
    """Meshes with point and cell data: VTU, PVTU, legacy VTK, XDMF, Gmsh, and PVD series.

    Named boundaries, such as Gmsh's physical groups, become tags.
    """

    kind = "meshes"
    suffixes = (".vtu", ".pvtu", ".vtk", ".xdmf", ".xmf", ".msh", ".pvd")

    def _series(self, path: Path) -> Series:
        from banach_plugins.readers.meshes.meshio_files import read_series

        return read_series(path)


@final
class Solvers(_MeshReader):
    """OpenFOAM (.foam), Exodus, EnSight (.case), VTP and VTS. It needs the extra `vtk`.

    VTK runs in a process of its own, so that a crash in it is only an error. Patches, node sets
    and side sets become tags.
    """

    kind = "vtk"
    suffixes = (".foam", ".e", ".ex2", ".exo", ".case", ".vtp", ".vts")

    def _series(self, path: Path) -> Series:
        from banach_plugins.readers.meshes.vtk_files import read_series

        return read_series(path)
