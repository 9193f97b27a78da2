"""The plugin roles that read and write one format of file each."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, final

from banach.components.arrays import LocatedArray
from banach.components.base import Component
from banach.components.registry import installed
from banach.errors import BanachError

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from banach.geometry.cells import Location
    from banach.geometry.grids import Floats


@final
@dataclass(frozen=True)
class Unreadable:
    """An array that cannot be read, in a file whose other arrays may be sound.

    Attributes:
        error: What is raised when someone asks for this array.
        shape: The array's shape, if it is known.
    """

    error: BanachError
    shape: tuple[int, ...] = ()

    @classmethod
    def because(cls, cause: str, *, hint: str, shape: tuple[int, ...] = ()) -> "Unreadable":
        """An entry whose error has the message `cause`, and `hint` as the thing to try."""
        return cls(BanachError(cause, hint=hint, key=("file",)), shape)


#: One thing in a file: a labelled array, a table with a row for each case, or neither.
Entry: TypeAlias = "xr.DataArray | pd.DataFrame | Unreadable"


class Reader(Component):
    """Opens one format of file. It is chosen by the file's suffix."""

    role = "reader"
    suffixes: ClassVar[tuple[str, ...]]
    #: The entry that is meant when a spec gives no key, if a file has several.
    default_key: ClassVar[str] = ""
    #: Whether its files hold a mesh of cells, which each entry then has as the attribute `mesh`.
    holds_meshes: ClassVar[bool] = False

    @abstractmethod
    def entries(self, path: Path) -> Mapping[str, Entry]:
        """Everything in the file, with the labels that the file declares.

        Args:
            path: An existing file or folder with one of this reader's suffixes.

        Returns:
            The entries by key. A plain NumPy array is taken as an array with no labels. Use
            `banach.io.lazy_array` for values that are read only when they are needed, and
            `Unreadable` for an array that cannot be read.
        """

    def add_fields(
        self,
        source: Path,
        target: Path,
        fields: "Mapping[str, Floats]",
        location: "Location",
        *,
        alone: bool = False,
    ) -> None:
        """Write a mesh file again, with further fields. Only a reader of meshes has this.

        Args:
            source: A file with one of this reader's suffixes.
            target: Where to write: a .vtk file for a .vtk source, and otherwise a .vtu file.
            fields: Values of shape (value,) or (value, component), by name.
            location: Whether they sit at the mesh's nodes or in its cells.
            alone: Whether to leave out the fields that the file has.
        """
        raise NotImplementedError


class Writer(Component):
    """Saves results in one format of file. It is chosen by the file's suffix."""

    role = "writer"
    suffixes: ClassVar[tuple[str, ...]]

    def files(self, path: Path) -> tuple[Path, ...]:
        """Every file that a result at `path` may consist of: `path`, then any beside it."""
        return (path,)

    def may_replace(self, folder: Path) -> bool:
        """Whether an existing folder is a result in this format, which a new one may replace."""
        return False

    @abstractmethod
    def write(self, path: Path, result: "xr.Dataset") -> None:
        """Save a result.

        Args:
            path: Where to write, in an empty folder. Banach moves the files into place afterwards.
            result: The variables have the attribute `role`: "prediction", "lower", "upper",
                "flag", or a solver's "extra" and "note". A note may be text. The dataset's
                attributes `case_dimension` and `channel_dimension` name those axes, if there are
                any. Variables may be lazy and larger than memory:
                `banach.io.case_chunks` gives them in parts.
        """


def is_mesh_file(path: Path) -> bool:
    """Whether a file or a pattern is of a format for meshes. Only its suffix is looked at."""
    readers: Any = installed().kinds(Reader.role).values()
    return any(each.holds_meshes and path.suffix.lower() in each.suffixes for each in readers)


def is_on_mesh(array: LocatedArray) -> bool:
    """Whether a spec's array is in mesh files."""
    return is_mesh_file(array.file if isinstance(array.file, Path) else array.file[0])
