"""PyTorch's files of tensors."""

import pickle
from collections.abc import Iterator
from importlib import import_module, util
from pathlib import Path
from typing import Any

import xarray as xr

from banach import BanachError
from banach.io import Entry, Unreadable


def entries(path: Path) -> dict[str, Entry]:
    """Every tensor. One inside a dict or a list has the key `name.inner`."""
    if util.find_spec("torch") is None:
        hint = 'install it, or Banach with its extra: pip install ".[torch]"'
        raise BanachError(f"reading {path} needs PyTorch", hint=hint, key=("file",))
    torch = import_module("torch")
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise BanachError(
            f"{path} holds Python objects, which only unpickling could read, and that can run code",
            hint="if you trust the file, open it with torch.load(..., weights_only=False), and "
            "save a dict of its tensors with torch.save",
            key=("file",),
        ) from None

    return dict(_within(torch, path, "", content))


def _within(torch: Any, path: Path, key: str, value: Any) -> Iterator[tuple[str, Entry]]:
    if torch.is_tensor(value):
        yield key, _entry(torch, path, key, value)
    elif isinstance(value, dict | list | tuple):
        members = value.items() if isinstance(value, dict) else enumerate(value)
        for name, inner in members:
            yield from _within(torch, path, f"{key}.{name}".lstrip("."), inner)


def _entry(torch: Any, path: Path, key: str, tensor: Any) -> Entry:
    if tensor.dtype == torch.bfloat16:
        tensor = tensor.float()
    try:
        return xr.DataArray(tensor.numpy(force=True))
    except (TypeError, RuntimeError):
        return Unreadable.because(
            f"{key!r} in {path} is a sparse, quantised or nested tensor",
            hint="save it as a dense tensor of floats, as from tensor.to_dense()",
        )
