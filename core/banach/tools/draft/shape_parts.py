"""The parts of a draft on shapes, which are the same for mesh files and for arrays."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, final

from banach.tools.draft.request import Files


@final
@dataclass
class Part:
    """One array of a side.

    Attributes:
        stored: The settings that name it in a spec.
        channels: The names of the channels that are used.
        vectors: The channels that are the components of a vector, by its name.
        tensors: The same for a tensor.
        masked: Whether some of its values are missing.
        notes: What a reader of the draft should know.
    """

    stored: dict[str, Any]
    channels: list[str]
    vectors: dict[str, list[str]] = field(default_factory=dict)
    tensors: dict[str, list[str]] = field(default_factory=dict)
    masked: bool = False
    notes: list[str] = field(default_factory=list)


@final
@dataclass
class OnShapes:
    """Some shapes, and the arrays that are stored with them.

    Attributes:
        stored: The `shape` of a spec's `data`.
        domain: A box round all the shapes.
        features: The features that they have.
        inputs: The input arrays.
        outputs: The output arrays.
        tags: The named parts of their boundaries.
        notes: What a reader of the draft should know.
    """

    stored: dict[str, Any]
    domain: dict[str, list[float]]
    features: list[str]
    inputs: list[Part]
    outputs: list[Part]
    tags: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def file_setting(files: Files) -> Path | list[Path]:
    """The `file` of an array in a spec."""
    return list(files) if isinstance(files, tuple) else files


def numbered(name: str, count: int) -> list[str]:
    """Names for the channels of an array that gives them none."""
    return [name] if count == 1 else [f"{name}_{index}" for index in range(count)]
