"""Writes a result's values, without labels, as .npy files."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from banach.io import result_chunks
from banach_plugins.writers import npz


def write(path: Path, result: xr.Dataset) -> None:
    """Save the predictions at `path`, a chunk at a time, and all else beside it."""
    extras = [name for name, each in result.items() if each.attrs.get("role") in ("extra", "note")]
    if extras:
        npz.write(path.with_suffix(".extras.npz"), result[extras])
    paths = {
        "prediction": path,
        "lower": path.with_suffix(".lower.npy"),
        "upper": path.with_suffix(".upper.npy"),
    }
    cases = result.attrs.get("case_dimension")
    with ExitStack() as stack:
        files = {}
        for parts, chunk in result_chunks(result):
            for role, target in paths.items():
                fields = list(chunk.filter_by_attrs(role=role).values())
                if not fields:
                    continue
                values = _joined(fields, cases, result.attrs.get("channel_dimension"))
                if role not in files:
                    files[role] = stack.enter_context(target.open("wb"))
                    whole = [result.sizes[dim] for dim in parts if dim in result.dims]
                    shape = (*whole, *values.shape[len(whole) :])
                    header = {"descr": values.dtype.str, "fortran_order": False, "shape": shape}
                    np.lib.format.write_array_header_1_0(files[role], header)
                files[role].write(values.tobytes())


def _joined(fields: list[xr.DataArray], cases: str | None, channels: str | None) -> NDArray[Any]:
    """One field as it is, or several along a last axis of channels. The cases come first."""
    first = fields[0].transpose(cases, ..., missing_dims="ignore")
    if len(fields) == 1:
        return first.values
    axes = [dim for dim in first.dims if dim != channels]
    shape = [first.sizes[dim] for dim in axes]
    parts = [field.transpose(*axes, ...).values.reshape(*shape, -1) for field in fields]
    return np.concatenate(parts, axis=-1)
