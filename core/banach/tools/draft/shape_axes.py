"""Says what each axis is, in arrays of coordinates and in the values that sit on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import final

import numpy as np
import xarray as xr

from banach.errors import BanachError
from banach.geometry.grids import Floats
from banach.io.axes import role_of

#: An axis of the values that the points lack holds channels if it is no longer than this.
_MOST_CHANNELS = 9
#: The samples' axis is the one along which the slices are this many times the most alike.
_DECISIVE = 3


@final
@dataclass(frozen=True)
class ShapeAxes:
    """How some shapes are stored.

    Attributes:
        points: The axes of each array of coordinates.
        dimension: The number of coordinates.
        lengths: The length of `sample`, and of `point` or else `i`, `j` and `k`, in the outputs'
            order. If each file is one case, there is no `sample`.
    """

    points: list[str]
    dimension: int
    lengths: dict[str, int]

    def of_values(self, array: xr.DataArray, stated: Sequence[str] | None, side: str) -> list[str]:
        """The axes of a field on the shapes, or of an input with a few numbers for each case."""
        if stated is not None and len(stated) == array.ndim:
            return list(stated)
        choices = [self.lengths]
        if side == "input":
            choices.append({name: size for name, size in self.lengths.items() if name == "sample"})
        for lengths in choices if stated is None else ():
            places = _places(list(lengths.values()), array.shape)
            if places is not None and array.ndim - len(places) <= 1:
                names = dict(zip(places, lengths, strict=True))
                return [names.get(axis, "channel") for axis in range(array.ndim)]
        sizes = ", ".join(f"{name} of {size}" for name, size in self.lengths.items())
        raise BanachError(
            f"expected an {side} with the axes {sizes}, found the shape {array.shape}",
            hint=f"give --{side}-axes, with a name for each axis, once for each --{side}",
        )


def axes_of_shapes(
    coordinates: Sequence[Floats],
    output: xr.DataArray,
    *,
    stated: Sequence[str] | None,
    highest_node: int | None,
    is_one_of_several: bool,
) -> ShapeAxes:
    """Find the samples, the points and the coordinates among the axes of some shapes.

    Args:
        coordinates: One array with all the coordinates, or an array for each.
        output: An array of values at those points.
        stated: The axes of `output`, if the user gave them.
        highest_node: The highest number in the cells, if there are cells.
        is_one_of_several: Whether the arrays are those of one file among several.
    """
    stacked, coordinate_axis = _coordinates_last(coordinates)
    places = _places(stacked.shape[:-1], output.shape)
    if places is None or (stated is not None and len(stated) != output.ndim):
        raise BanachError(
            f"an output of shape {output.shape} does not fit points of shape "
            f"{coordinates[0].shape}" + (f" and the axes {','.join(stated)}" if stated else ""),
            hint="name the points of these values with --input-points",
        )
    roles = list(stated or (role_of(str(name)) for name in output.dims))
    own = [axis for axis in range(output.ndim) if axis not in places]
    long = [axis for axis in own if output.shape[axis] > _MOST_CHANNELS]
    sample: int | None
    if "sample" in roles:
        sample = roles.index("sample")
    elif stated is not None or (is_one_of_several and len(places) == 1):
        sample = None
    elif long or (own and len(places) == 1):
        sample = (long or own)[0]  # all cases share the points
    elif is_one_of_several:
        raise _needs_axes(output)
    else:
        is_standard = coordinate_axis == len(places) == 2
        found = _sample_axis(stacked, highest_node, is_standard=is_standard)
        if found is None:
            raise _needs_axes(output)
        sample = places[found]

    in_space = sorted(axis for axis in places if axis != sample)
    if not 1 <= len(in_space) <= stacked.shape[-1]:
        raise _needs_axes(output)
    names = dict(zip(in_space, "ijk" if len(in_space) > 1 else ["point"], strict=False))
    if stated is not None:
        names = {axis: stated[axis] for axis in in_space}
    if sample is not None:
        names[sample] = "sample"
    points = [names[axis] for axis in places]
    if coordinate_axis is not None:
        points.insert(coordinate_axis, "coordinate")
    lengths = {names[axis]: output.shape[axis] for axis in sorted(names)}
    return ShapeAxes(points, stacked.shape[-1], lengths)


def _coordinates_last(coordinates: Sequence[Floats]) -> tuple[Floats, int | None]:
    """One array whose last axis holds the coordinates, and where that axis was stored."""
    first = coordinates[0]
    if 1 < len(coordinates) <= 3 and all(each.shape == first.shape for each in coordinates):
        return np.stack(coordinates, axis=-1).astype(float), None
    short = [axis for axis, length in enumerate(first.shape) if length <= 3]
    if len(coordinates) > 1 or not short or first.ndim < 2:
        shapes = " and ".join(str(each.shape) for each in coordinates)
        raise BanachError(
            f"expected the coordinates of points, found the shape {shapes}",
            hint="give one array with an axis of 2 or 3 coordinates, or like arrays as FILE:X,Y",
            place="--input-points",
        )
    return np.moveaxis(first, short[-1], -1).astype(float), short[-1]


def _places(lengths: Sequence[int], shape: Sequence[int]) -> list[int] | None:
    """An axis of `shape` for each of the lengths. Equal lengths are taken to keep their order."""
    places: list[int] = []
    for length in lengths:
        free = [axis for axis, size in enumerate(shape) if size == length and axis not in places]
        if not free:
            return None
        places.append(free[0])
    return places


def _sample_axis(points: Floats, highest_node: int | None, *, is_standard: bool) -> int | None:
    """The axis of samples in an array of shape (..., coordinate), if the data show it."""
    lengths = points.shape[:-1]
    if highest_node is not None and len(lengths) == 2:
        counts_nodes = [length in (highest_node, highest_node + 1) for length in lengths]
        if counts_nodes.count(True) == 1:
            return counts_nodes.index(False)
    # Whole shapes are alike in place and size. The same node of every shape is unlike the next.
    differences = []
    for axis in range(len(lengths)):
        others = tuple(other for other in range(len(lengths)) if other != axis)
        moments = np.concatenate([np.nanmean(points, others), np.nanstd(points, others)], axis=1)
        differences.append(np.linalg.norm(np.nanstd(moments, axis=0)))
    order = np.argsort(differences)
    if len(order) > 1 and _DECISIVE * differences[order[0]] < differences[order[1]]:
        return int(order[0])
    return 0 if is_standard else None


def _needs_axes(output: xr.DataArray) -> BanachError:
    return BanachError(
        f"cannot tell which axis of an output of shape {output.shape} counts the cases",
        hint="give --output-axes, such as sample,point or point,sample or, for a curvilinear "
        "grid, sample,i,j",
    )
