from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from banach.io import Entry

_PDEBENCH_FIELDS = ("tensor", "density", "pressure", "Vx", "Vy", "Vz")


def entries(path: Path) -> dict[str, Entry]:
    with h5py.File(path, "r") as file:
        found = {name: dataset_entry(path, each) for name, each in datasets_in(file).items()}
        if "n_trajectories" in file.attrs and "dimensions" in file:
            return found | _the_well(file, found)
    return _across_groups(found) | _pdebench(found)


def datasets_in(file: Any) -> dict[str, Any]:
    """Links to other files are not followed."""
    found: dict[str, Any] = {}
    file.visititems(
        lambda name, item: found.update({name: item} if isinstance(item, h5py.Dataset) else {})
    )
    return found


def dataset_entry(path: Path, dataset: Any) -> Entry:
    name, attributes = dataset.name, dataset.attrs
    fills = [
        v for key in ("_FillValue", "missing_value") for v in np.ravel(attributes.get(key, []))
    ]
    scale, offset = (
        np.ravel(attributes.get(*each))[0] for each in (("scale_factor", 1), ("add_offset", 0))
    )
    packed = (scale, offset) != (1, 0)

    def read(index: tuple[slice, ...]) -> Any:
        # Held open, the file could not be written to by its owner.
        with h5py.File(path, "r") as file:
            values = np.asarray(file[name][index])
        decoded = values * float(scale) + float(offset) if packed else values
        return np.where(np.isin(values, fills), np.nan, decoded) if fills else decoded

    return Entry(dataset.shape or (), np.dtype(float) if packed else dataset.dtype, read)


def _pdebench(found: dict[str, Entry]) -> dict[str, Entry]:
    space = tuple(name for name in "xyz" if f"{name}-coordinate" in found)
    orders = dict.fromkeys(_PDEBENCH_FIELDS, ("sample", "time", *space)) | {
        "nu": ("sample", *space)
    }
    named = {
        key: replace(found[key], axes=order)
        for key, order in orders.items()
        if space and key in found and len(order) == len(found[key].shape)
    }
    return found | named


def _across_groups(found: dict[str, Entry]) -> dict[str, Entry]:
    members: dict[str, list[Entry]] = defaultdict(list)
    groups = set()
    for key in sorted(found, key=lambda key: (len(key.partition("/")[0]), key)):
        group, slash, name = key.partition("/")
        if slash:
            groups.add(group)
            members[name].append(found[key])
    stacks = {
        f"*/{name}": _stacked(each)
        for name, each in members.items()
        if 1 < len(each) == len(groups) and len({len(entry.shape) for entry in each}) == 1
    }
    space = tuple(name for name in "xyz" if f"*/grid/{name}" in stacks)
    if space and "*/data" in stacks and len(stacks["*/data"].shape) == len(space) + 3:
        stacks["*/data"] = replace(stacks["*/data"], axes=("sample", "time", *space, "channel"))
    return stacks


def _stacked(members: list[Entry]) -> Entry:
    """Members of unequal sizes, such as point clouds, are padded with NaN."""
    shape = tuple(map(max, zip(*(member.shape for member in members), strict=True)))
    dtype = np.result_type(*(member.dtype for member in members))

    def read(index: tuple[slice, ...]) -> Any:
        parts = [member.read(index[1:]) for member in members[index[0]]]
        sizes = [len(range(size)[each]) for size, each in zip(shape, index[1:], strict=True)]
        stack = np.full((len(parts), *sizes), np.nan, np.promote_types(dtype, np.float32))
        for place, part in zip(stack[:, None], parts, strict=True):
            place[0, *map(slice, part.shape)] = part
        return stack

    return Entry((len(members), *shape), dtype, read)


def _the_well(file: Any, found: dict[str, Entry]) -> dict[str, Entry]:
    """Every field and scalar with all of its axes, whichever the file leaves out as constant."""
    space = [str(name) for name in np.ravel(file["dimensions"].attrs["spatial_dims"]).astype(str)]
    sizes = {name: file["dimensions"][name].shape[-1] for name in ("time", *space)}
    sizes["sample"] = int(file.attrs["n_trajectories"])
    full = {}
    for key, entry in found.items():
        group, attributes = key.partition("/")[0], file[key].attrs
        if group in ("scalars", "t0_fields", "t1_fields", "t2_fields"):
            axes = ["sample", "time", *(space if group != "scalars" else [])]
            stored = [name for name in axes if name in space or attributes.get(f"{name}_varying")]
            full[key] = _expanded(entry, stored, {name: sizes[name] for name in axes})
    return full


def _expanded(entry: Entry, stored: list[str], sizes: dict[str, int]) -> Entry:
    """`entry`, repeated along the axes that it lacks, with any further axes as one of channels."""
    components = entry.shape[len(stored) :]
    channels = int(np.prod(components))
    varying = {name for name, size in zip(stored, entry.shape, strict=False) if size > 1}

    def read(index: tuple[slice, ...]) -> Any:
        wanted = dict(zip(sizes, index, strict=False))
        slices = [wanted[name] if name in varying else slice(None) for name in stored]
        values = entry.read((*slices, *[slice(None)] * len(components)))
        lengths = {name: len(range(sizes[name])[wanted[name]]) for name in sizes}
        values = values.reshape(
            *(lengths[name] if name in varying else 1 for name in sizes), channels
        )
        return np.broadcast_to(values, (*lengths.values(), channels))[..., index[-1]]

    return Entry((*sizes.values(), channels), entry.dtype, read, (*sizes, "channel"))
