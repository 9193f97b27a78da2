"""Finds the parts of an HDF5 dataset that are not there, which the library would read as zeros."""

import math
from pathlib import Path
from typing import Any

import h5py

from banach.io import Unreadable

#: Virtual datasets whose sources are nested deeper than this are taken to be in a circle.
_DEEPEST = 8


def missing_filter(path: Path, dataset: Any) -> Unreadable | None:
    """A refusal, if the dataset is compressed in a way that this HDF5 library cannot undo."""
    properties = dataset.id.get_create_plist()
    for number in range(properties.get_nfilters()):
        code = properties.get_filter(number)[0]
        if not h5py.h5z.filter_avail(code):
            return Unreadable.because(
                f"{_name(path, dataset)} is compressed with the HDF5 filter {code}, "
                "which is not installed",
                hint="pip install hdf5plugin and set HDF5_PLUGIN_PATH to its plugins folder, or "
                "save the array with gzip",
                shape=dataset.shape,
            )
    return None


def unwritten_part(path: Path, dataset: Any) -> Unreadable | None:
    """A refusal, if the file shows that part of the dataset was never given any values."""
    if not dataset.size or dataset.external:
        return None
    if dataset.is_virtual:
        total, unit = dataset.size, "values"
        written = sum(_mapped_values(each.vspace, total) for each in dataset.virtual_sources())
    elif dataset.chunks:
        sizes = zip(dataset.shape, dataset.chunks, strict=True)
        total, unit = math.prod(math.ceil(size / chunk) for size, chunk in sizes), "chunks"
        written = dataset.id.get_num_chunks()
    else:
        total, unit = dataset.size, "values"
        written = total if dataset.id.get_storage_size() else 0
    if written >= total:
        return None
    return Unreadable.because(
        f"{_name(path, dataset)} is unfinished: {total - written:,} of its {total:,} {unit} were "
        "never written",
        hint="finish the run that writes it, or save only the finished samples",
        shape=dataset.shape,
    )


def absent_source(path: Path, dataset: Any, depth: int = 0) -> Unreadable | None:
    """A refusal, if the dataset keeps values in another file that is absent or too short."""
    for name, offset, size in dataset.external or ():
        needed = offset + min(size, dataset.nbytes)
        if not Path(name).is_file() or Path(name).stat().st_size < needed:
            return _lacking(path, dataset, name)
    for source in dataset.virtual_sources() if dataset.is_virtual else ():
        file = _source_file(path, source.file_name)
        if file is None or depth > _DEEPEST:
            return _lacking(path, dataset, source.file_name)
        with h5py.File(file, "r") as opened:
            inner = opened.get(source.dset_name)
            if not isinstance(inner, h5py.Dataset) or not _covers(inner, source, dataset.size):
                return _lacking(path, dataset, f"{source.dset_name!r} in {source.file_name}")
            fault = absent_source(file, inner, depth + 1) or unwritten_part(file, inner)
            if fault is not None:
                return Unreadable(fault.error, dataset.shape)
    return None


def _source_file(path: Path, name: str) -> Path | None:
    """The file that HDF5 opens for a source, in the order in which it looks."""
    if name == ".":
        return path
    source = Path(name)
    if source.is_absolute() and not source.is_file():
        source = Path(source.name)
    return next((file for file in (path.parent / source, source) if file.is_file()), None)


def _is_unlimited(space: Any) -> bool:
    if space.get_select_type() != h5py.h5s.SEL_HYPERSLABS or not space.is_regular_hyperslab():
        return False
    _, _, count, block = space.get_regular_hyperslab()
    return h5py.h5s.UNLIMITED in (*count, *block)


def _mapped_values(space: Any, total: int) -> int:
    """How many values a mapping supplies. One with no limit sets the dataset's size itself."""
    return total if _is_unlimited(space) else int(space.get_select_npoints())


def _covers(inner: Any, source: Any, total: int) -> bool:
    """Whether the dataset `inner` has all that a virtual dataset takes from it."""
    if _is_unlimited(source.vspace):
        return True
    if source.src_space.get_select_type() == h5py.h5s.SEL_ALL:
        return bool(inner.size >= _mapped_values(source.vspace, total))
    _, last = source.src_space.get_select_bounds()
    return all(index < size for index, size in zip(last, inner.shape, strict=False))


def _lacking(path: Path, dataset: Any, source: str) -> Unreadable:
    return Unreadable.because(
        f"{_name(path, dataset)} takes values from {source}, which is absent or too short",
        hint="copy the source files along with this one",
        shape=dataset.shape,
    )


def _name(path: Path, dataset: Any) -> str:
    return f"{dataset.name.lstrip('/')!r} in {path}"
