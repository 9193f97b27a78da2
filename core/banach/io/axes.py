"""Says what each axis of a labelled array is: by its name where it has one, else by its place."""

import re
from collections.abc import Collection, Mapping, Sequence

import xarray as xr

from banach.errors import BanachError
from banach.spaces.layouts import check_order, spatial_axes, unsigned
from banach.spaces.types import Field

_ROLES = {
    "sample": "sample case run id name member realization realisation ensemble trajectory "
    "simulation sim design batch station file experiment",
    "time": "time t valid_time step frame timestep time_step",
    "channel": "channel component variable field parameter param feature",
    "point": "point node vertex cell",
}
_ROLE_OF = {name: role for role, names in _ROLES.items() for name in names.split()}
_SHORT_NAMES = {"latitude": "lat", "longitude": "lon"}


def role_of(dimension: str) -> str | None:
    """`sample`, `time`, `channel` or `point`, if the name of a dimension says so."""
    name = dimension if dimension in ("T", "Ts") else dimension.lower()  # those are temperatures
    return _ROLE_OF.get(name) or _ROLE_OF.get(re.sub(r"(s|_id|_name)$", "", name))


def is_unnamed(dimension: object) -> bool:
    """Whether a dimension has only the name that xarray or a table gives by default."""
    return bool(re.fullmatch(r"(phony_)?dim_\d+|row|column", str(dimension)))


def stated_axes(array: xr.DataArray, stated: Sequence[str], space: Field) -> tuple[str, ...]:
    """The user's list of axes, in the array's order. A dimension's own name overrules the list."""
    names = unsigned(stated)
    if len(names) != array.ndim:
        raise _mismatch(array, names)
    if space.by_position:
        return names
    found = _by_name(array, names, {})
    # A role may be overruled, as when the times of one run are the samples.
    rest = iter(name for name in names if name not in found.values())
    return tuple(found.get(dimension) or next(rest) for dimension in map(str, array.dims))


def inferred_axes(
    array: xr.DataArray,
    space: Field,
    leading: Sequence[str],
    *,
    known: Mapping[str, str],
    selected: Collection[str] = (),
    is_alone: bool = True,
    may_be_one_sample: bool = False,
) -> tuple[str, ...]:
    """What each of an array's axes is, where the user gave no list.

    Dimensions that their names do not settle are in the standard order: (sample, domain axes,
    channel).

    Args:
        array: The array.
        space: The space of the functions in it.
        leading: The axes that count functions: `sample` and, for trajectories, `time`.
        known: What each named dimension of the training data was.
        selected: Further axes, of which `select` takes one index.
        is_alone: Whether the array has all of the space's channels.
        may_be_one_sample: Whether the sample axis may be absent.
    """
    spatial = spatial_axes(space)
    found = _by_name(array, (*spatial, *leading, "channel", *selected), known)
    unsettled = [name for name in map(str, array.dims) if name not in found]
    for name in list(unsettled):
        if (
            array.sizes[name] == 1
            and not is_unnamed(name)
            and len(unsettled) > len(set(spatial) - set(found.values()))
        ):
            found[name] = name  # such as a level or a time of which there is only one
            unsettled.remove(name)
    needed = [name for name in spatial if name not in found.values()]
    if len(needed) == len(spatial) and not is_alone and _holds_parameters(array, leading, found):
        needed = []
    if (
        len(needed) > 1
        and set(needed) <= set(known.values())
        and not any(map(is_unnamed, unsettled))
    ):
        raise BanachError(
            f"the training data's axes were named {', '.join(known)}, and this array's are "
            f"{', '.join(map(str, array.dims))}",
            hint=f"rename them, or say what each is, as in --axes {','.join((*leading, *spatial))}",
        )
    optional = [*leading, "channel"]
    if is_alone and space.channels > 1:
        optional = ["channel", *leading]
    elif is_alone and not any(map(is_unnamed, unsettled)):
        optional = list(leading)
    optional = [name for name in optional if name not in found.values()]
    spare = max(len(unsettled) - len(needed), 0)
    present = {*needed, *optional[:spare]}
    rest = [name for name in (*leading, *spatial, "channel") if name in present]
    extra = unsettled[: max(len(unsettled) - len(rest), 0)]
    lacks_samples = "sample" in optional[spare:] and any(map(is_unnamed, unsettled))
    if (
        len(rest) > len(unsettled)
        or any(map(is_unnamed, extra))
        or (lacks_samples and not may_be_one_sample)
    ):
        with_channel = ["channel"] if space.channels > 1 else []
        raise _mismatch(array, (*leading, *spatial, *with_channel))
    if extra:
        raise BanachError(
            f"expected the axes ({', '.join((*leading, *spatial))}), and found "
            f"({', '.join(map(str, array.dims))})",
            hint=f"take one index with `select: {{{', '.join(f'{name}: 0' for name in extra)}}}`, "
            "or name all the axes in `axes`",
        )
    found |= dict(zip(unsettled, rest, strict=True))
    axes = tuple(found[name] for name in map(str, array.dims))
    check_order(axes, space)
    return axes


def _by_name(array: xr.DataArray, axes: Sequence[str], known: Mapping[str, str]) -> dict[str, str]:
    """The axis that each dimension's name stands for, where it stands for one of `axes`."""
    spelled = {_spelling(axis): axis for axis in axes}
    rules = (
        known.get,
        lambda name: name,
        lambda name: spelled.get(_spelling(name)),
        role_of,
        lambda name: str(array[name].attrs.get("axis", "")).lower(),
    )
    found: dict[str, str] = {}
    for rule in rules:
        for name in map(str, array.dims):
            axis = rule(name)
            if (
                not is_unnamed(name)
                and name not in found
                and axis in axes
                and axis not in found.values()
            ):
                found[name] = str(axis)
    return found


def _spelling(name: str) -> str:
    return _SHORT_NAMES.get(name.lower(), name.lower())


def _holds_parameters(
    array: xr.DataArray, leading: Sequence[str], found: Mapping[str, str]
) -> bool:
    """Whether an array has a number, or a list of them, for each sample and no more."""
    return array.ndim - ("channel" in found.values()) <= len(leading)


def _mismatch(array: xr.DataArray, axes: Sequence[str]) -> BanachError:
    return BanachError(
        f"expected axes ({', '.join(axes)}), found an array of shape {array.shape}",
        hint="check the space's `domain` and `channels`, or give the order as `axes`",
    )


def within_samples(select: Mapping[str, int | str]) -> dict[str, int | str]:
    """The part of a `select` that applies to other samples too.

    That includes one index of a second axis that counts samples, such as an ensemble's member.
    """
    return {
        name: choice
        for name, choice in select.items()
        if name != "sample" and not (role_of(name) == "sample" and isinstance(choice, str))
    }
