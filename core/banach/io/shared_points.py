"""Checks that scattered arrays, which are joined as channels, sit at the same points."""

from collections.abc import Sequence

import numpy as np

from banach.errors import BanachError
from banach.io.meshes import mesh_in
from banach.io.pieces import Selection
from banach.io.points import LabelledPoints
from banach.io.shapes import Shapes, read_shapes
from banach.spaces.types import Field


def check_same_headers(found: Selection, first: Selection) -> None:
    """Refuse two tables that name the same points in different orders."""
    names, expected = (each.headers.get("point", ()) for each in (found, first))
    if names != expected and set(names) == set(expected):
        raise _refusal()


def check_same_points(points: Sequence[LabelledPoints], space: Field) -> None:
    """Refuse unless all have the same positions. Those from one source are read only once."""
    distinct = list({_source(each): each for each in points}.values())
    if len(distinct) < 2:
        return
    first, *others = (read_shapes(each, space) for each in distinct)
    if not all(_coincide(first, other) for other in others):
        raise _refusal()


def _source(points: LabelledPoints) -> str:
    """The same text for points that are read in the same way from the same files."""
    arrays = points.arrays
    names = [array.name for array in arrays if not mesh_in(array.pieces[0])]
    files = [piece.file or id(piece) for array in arrays for piece in array.pieces]
    return repr((files, names, [array.select for array in arrays]))


def _coincide(first: Shapes, other: Shapes) -> bool:
    pairs = zip(first.each, other.each, strict=False)
    if first.cases and other.cases and set(first.cases) == set(other.cases):
        named = dict(zip(other.cases, other.each, strict=True))
        pairs = zip(first.each, [named[case] for case in first.cases], strict=True)
    for shape, twin in pairs:
        here, there = shape.positions[shape.present], twin.positions[twin.present]
        # One of the two may have been stored in single precision, or as text.
        if here.shape != there.shape or not np.allclose(here, there, 1e-5, 1e-5 * shape.size):
            return False
    return True


def _refusal() -> BanachError:
    return BanachError(
        "the arrays that are joined do not have the same points in the same order",
        hint="store them all at the same points",
    )
