import pickle
from collections.abc import Iterator
from importlib import import_module, util
from pathlib import Path
from typing import Any

from banach import BanachError
from banach.io import Entry


def entries(path: Path) -> dict[str, Entry]:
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

    def within(key: str, value: Any) -> Iterator[tuple[str, Entry]]:
        if torch.is_tensor(value):
            tensor = value.float() if value.dtype == torch.bfloat16 else value
            yield key, Entry.of(tensor.detach().numpy())
        elif isinstance(value, dict | list | tuple):
            for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
                yield from within(f"{key}.{name}".lstrip("."), inner)

    return dict(within("", content))
