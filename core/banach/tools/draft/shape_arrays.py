"""Describes shapes in arrays: nodes with cells, curvilinear grids or bare points."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from banach.components.arrays import StoredPoints
from banach.errors import BanachError
from banach.io.entries import check_real, entries_in, find_entry, listed_keys, read_array
from banach.io.patterns import files_of
from banach.io.points import LabelledPoints, read_coordinates
from banach.io.shapes import read_shapes
from banach.spec.space import Space
from banach.tools.draft.coordinates import axis_word, base_name
from banach.tools.draft.points import NAMES_POINTS
from banach.tools.draft.request import Files, Request
from banach.tools.draft.shape_axes import ShapeAxes, axes_of_shapes
from banach.tools.draft.shape_parts import OnShapes, Part, file_setting, numbered
from banach.tools.draft.shape_spaces import box_round, features_for

_NAMES_CELLS = re.compile(
    r"(.*[_-])?(tri(angle)?s?|quad(rilateral)?s?|tet(ra(hedra)?)?s?|hex(a(hedra)?)?s?|cells|faces"
    r"|elem(ent)?s|conn(ectivity)?|simplices|topology)",
    re.IGNORECASE,
)


def named_points(path: Path, taken: Sequence[str]) -> list[tuple[str, ...]]:
    """The keys of each set of coordinates in a file, if their names say that they are such."""
    arrays = _arrays_in(path, taken)
    found: list[tuple[str, ...]] = [
        (key,)
        for key, array in arrays.items()
        if NAMES_POINTS.fullmatch(base_name(key)) and array.ndim > 1 and {2, 3} & {*array.shape}
    ]
    by_word = {axis_word(key): key for key in arrays}
    separate = tuple(by_word[word] for word in "xyz" if word in by_word)
    if len(separate) > 1 and len({arrays[key].shape for key in separate}) == 1:
        found.append(separate)
    return found


def named_cells(path: Path, taken: Sequence[str]) -> list[str]:
    """The keys of the arrays in a file whose names and shapes say that they are cells."""
    arrays = _arrays_in(path, taken)
    return [
        key
        for key, array in arrays.items()
        if _NAMES_CELLS.fullmatch(base_name(key)) and array.ndim in (2, 3)
    ]


def _arrays_in(path: Path, taken: Sequence[str]) -> Mapping[str, xr.DataArray]:
    entries = entries_in(path)
    found = {key: entries[key] for key in listed_keys(entries) if key not in taken}
    return {
        key: entry
        for key, entry in found.items()
        if isinstance(entry, xr.DataArray) and entry.dtype.kind in "iuf"
    }


def in_arrays(files: Files, inputs: Sequence[str], request: Request) -> OnShapes:
    """Describe shapes in arrays.

    Args:
        files: The files of the outputs, and of the inputs.
        inputs: The keys of the input arrays.
        request: What the user said of the outputs, the points and the cells.
    """
    first = files_of(files)[0]
    taken = [*inputs, *request.output.keys]
    points_file, keys = _points(files, request, taken)
    cells = _cells(points_file, request, taken)
    output_keys: Sequence[str | None] = request.output.keys or [None]
    paths = request.coordinate_files or files_of(points_file)[:1]
    coordinates = [read_array(path, key) for path in paths for key in keys or [None]]
    nodes = None
    if cells:
        nodes = int(np.nanmax(read_array(files_of(cells[0])[0], cells[1])))
    layout = axes_of_shapes(
        coordinates,
        _array(first, output_keys[0]),
        stated=request.output.axes[0] if request.output.axes else None,
        highest_node=nodes,
        is_one_of_several=len(files_of(files)) > 1,
    )

    stored: dict[str, Any] = {
        "file": file_setting(points_file),
        "key": list(keys) or None,
        "axes": layout.points,
    }
    if len(keys) == 1:
        stored["key"] = keys[0]
    if request.coordinate_files:
        stored["joined"] = "coordinates"
    if cells:
        stored["cells"] = {"file": None if cells[0] == points_file else cells[0], "key": cells[1]}
    points = LabelledPoints.stored(StoredPoints.model_validate(stored))
    unit_box = dict.fromkeys("xyz"[: layout.dimension], (0.0, 1.0))
    padded = read_coordinates(points, Space(domain=unit_box).type, None).values
    shapes = [each.T[np.isfinite(each).all(axis=0)] for each in padded]
    domain = box_round(shapes, range(layout.dimension))
    mesh = None
    if cells or "i" in layout.points:
        mesh = read_shapes(points, Space.model_validate({"domain": domain}).type).each[0].mesh
    return OnShapes(
        stored=stored,
        domain=domain,
        features=features_for(shapes[0], mesh),
        inputs=_parts(files, inputs, request.input.axes, layout, "input"),
        outputs=_parts(files, output_keys, request.output.axes, layout, "output"),
    )


def _points(files: Files, request: Request, taken: Sequence[str]) -> tuple[Files, tuple[str, ...]]:
    if request.coordinate_files:
        return request.coordinate_files, ()
    given = request.input.points or request.output.points
    if given and given[1]:
        return given
    file = given[0] if given else files
    first = files_of(file)[0]
    found = named_points(first, taken if file == files else ())
    if len(found) == 1:
        return file, found[0]
    if given and not found:
        return given
    choices = "".join(f"; they may be {first}:{','.join(keys)}" for keys in found)
    raise BanachError(
        f"cannot tell which array in {first} holds the shapes' points{choices}",
        hint="name it with --input-points FILE:KEY, or FILE:X,Y for separate coordinates",
    )


def _cells(file: Files, request: Request, taken: Sequence[str]) -> tuple[Files, str | None] | None:
    if request.cells:
        return request.cells
    found = named_cells(files_of(file)[0], taken)
    if len(found) > 1:
        raise BanachError(
            f"the cells may be any of: {', '.join(found)}", hint="say which with --cells FILE:KEY"
        )
    return (file, found[0]) if found else None


def _array(path: Path, key: str | None) -> xr.DataArray:
    entry = find_entry(path, key)
    check_real(entry)
    return xr.DataArray(entry)


def _parts(
    files: Files,
    keys: Sequence[str | None],
    stated: Sequence[tuple[str, ...]],
    layout: ShapeAxes,
    side: str,
) -> list[Part]:
    first, parts = files_of(files)[0], []
    for index, key in enumerate(keys):
        array = _array(first, key)
        order = stated[min(index, len(stated) - 1)] if stated else None
        axes = layout.of_values(array, order, side)
        count = array.shape[axes.index("channel")] if "channel" in axes else 1
        name = base_name(key) if key else side if len(files_of(files)) > 1 else first.stem
        stored = {"file": file_setting(files), "key": key, "axes": axes}
        parts.append(Part(stored, numbered(name, count)))
    return parts
