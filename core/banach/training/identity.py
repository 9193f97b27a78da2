"""What makes two runs the same run: the settings that decide the weights, and the data."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from banach.data.splits import Splits
from banach.errors import BanachError
from banach.geometry.grids import Grid
from banach.spec.model import Spec

#: Settings that may change between the start of a run and its resumption.
_FREE = {
    "input": {"labels"},
    "output": {"labels"},
    "hardware": {"platform", "devices", "memory_gib"},
    "training": {"checkpoint_seconds", "observers"},
}


def deciding_settings(spec: Spec) -> dict[str, Any]:
    """The settings that decide the weights, as plain data.

    Paths are not among them, since a project may be moved. What the files hold is hashed instead.
    """
    settings = spec.model_dump(exclude=_FREE)
    settings["training"]["observers"] = [
        {"kind": observer.kind, **observer.model_dump()}
        for observer in spec.training.observers
        if observer.stops
    ]
    plain: dict[str, Any] = to_jsonable_python(_without_paths(settings))
    return plain


def identity_of(spec: Spec, splits: Splits) -> dict[str, Any]:
    """All that must stay the same if a run is to be continued."""
    content = hashlib.sha256(splits.seen.tobytes())
    for mesh in (splits.training.inputs.mesh, splits.training.outputs.mesh):
        if isinstance(mesh, Grid):
            content.update(repr((mesh.shape, mesh.stretched)).encode())
        else:
            content.update(np.ascontiguousarray(mesh.coordinates, "<f4").data)
    return deciding_settings(spec) | {"the data's hash": content.hexdigest()[:12]}


def differences(old: Any, new: Any, key: str = "") -> Iterator[str]:
    """A line for each setting in which two mappings differ."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name in dict.fromkeys([*old, *new]):
            yield from differences(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif old != new:
        yield f"{key} was {old}, and is now {new}"


def check_same_run(old: dict[str, Any], new: dict[str, Any], folder: Path) -> None:
    """Refuse to resume the run in `folder` if anything that decides it has changed."""
    changes = list(differences(old, new))
    if changes:
        raise BanachError(
            f"cannot resume a different run: {'; '.join(changes)}",
            hint="resume with the spec and data that began it, or choose another --out",
            place=str(folder),
        )


def _without_paths(value: Any) -> Any:
    if isinstance(value, Path):
        return "a file"
    if isinstance(value, dict):
        return {key: _without_paths(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_without_paths(item) for item in value]
    return value
