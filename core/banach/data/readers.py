"""Reads one array from a user's file. Nothing is ever unpickled."""

import tokenize
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from banach.errors import BanachError, suggest

_UNREADABLE = (OSError, ValueError, EOFError, BadZipFile, zlib.error, tokenize.TokenError)
#: NumPy's own messages advise unpickling, so they are not passed on.
_CAUSES = {"Object arrays": "holds Python objects", "pickled": "is neither npy nor npz"}


def read_array(path: Path, key: str | None = None) -> NDArray[Any]:
    """The array in an npy file, or the one under `key` in an npz file."""
    if not path.is_file():
        beside = [other.name for other in path.parent.glob("*.np[yz]")][:20]
        hint = suggest(path.name, beside, "array files in that folder")
        raise BanachError(f"no such file: {path}", hint=hint, key=("file",))
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            if not isinstance(loaded, np.ndarray):
                return np.asarray(loaded[_chosen_key(path, key, loaded.files)])
    except (*_UNREADABLE, MemoryError) as error:
        cause = next((c for sign, c in _CAUSES.items() if sign in str(error)), "is cut or damaged")
        raise BanachError(
            f"cannot read {path}: it {cause}",
            hint="save plain numeric arrays with numpy.save or numpy.savez; "
            "pickled content is never loaded, since it can run code",
            key=("file",),
        ) from None
    if key is not None:
        message = f"{path} holds a single array, which has no key"
        raise BanachError(message, hint="leave the key out", key=("key",))
    return loaded


def _chosen_key(path: Path, key: str | None, keys: list[str]) -> str:
    if key is None and len(keys) == 1:
        return keys[0]
    if key is None or key not in keys:
        problem = (
            f"has no array {key!r}" if key else f"holds {len(keys)} arrays, so a key is needed"
        )
        raise BanachError(f"{path} {problem}", hint=suggest(key, keys, "keys"), key=("key",))
    return key
