"""The ready specs that ship with Banach."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]


def bundled_specs() -> dict[str, Path]:
    """Each spec's file by name: in the wheel or, for an editable install, in the checkout."""
    folder = _PACKAGE / "specs"
    if not folder.is_dir():
        folder = _PACKAGE.parents[1] / "specs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"), key=lambda p: p.stem)}
