"""Lets a saved model find its data after it, or its whole project, has been moved."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from banach.errors import BanachError
from banach.io.patterns import files_of
from banach.settings import Settings
from banach.spec.model import Spec


def relative_to(folder: Path, spec: Spec) -> tuple[Spec, dict[str, str]]:
    """The spec with its paths relative to `folder`, and each such path's absolute form."""
    absolute = {}

    def relative(key: str, path: Path) -> Path:
        absolute[key] = str(path)
        return Path(os.path.relpath(path, folder.resolve()))

    return _with_paths(spec, relative), absolute


def with_fallbacks(spec: Spec, absolute: Mapping[str, str]) -> Spec:
    """Where the data did not move with the model, look for them where they were."""

    def found(key: str, path: Path) -> Path:
        if not _exists(path) and key in absolute and _exists(Path(absolute[key])):
            return Path(absolute[key])
        return path

    located: Spec = _with_paths(spec, found)
    return located


@contextmanager
def naming_missing_files(spec: Spec) -> Iterator[None]:
    """If reading a model's data fails since they have moved, say which overrides to give."""
    try:
        yield
    except BanachError as error:
        missing = {}

        def note(key: str, path: Path) -> Path:
            if not _exists(path):
                missing[key] = path
            return path

        _with_paths(spec, note)
        if missing:
            options = " ".join(f"--set {key}=.../{path.name}" for key, path in missing.items())
            error.hint = f"if the model's data have moved, say where they are: {options}"
        raise


def _exists(path: Path) -> bool:
    return files_of(path)[0].exists()


def _with_paths(value: Any, change: Callable[[str, Path], Path], key: str = "") -> Any:
    """A copy of some settings, with `change(key, path)` in place of each path."""
    if isinstance(value, Path):
        return change(key.lstrip("."), value)
    if isinstance(value, Settings):
        update = {
            name: _with_paths(getattr(value, name), change, f"{key}.{name}")
            for name in type(value).model_fields
        }
        return value.model_copy(update=update)
    if type(value) is dict:
        return {name: _with_paths(item, change, f"{key}.{name}") for name, item in value.items()}
    if type(value) in (tuple, list):
        items = (_with_paths(item, change, f"{key}.{index}") for index, item in enumerate(value))
        return type(value)(items)
    return value
