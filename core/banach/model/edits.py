"""Notices that a user has edited an operator."""

import dataclasses
import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

import equinox as eqx
import jax
import numpy as np

from banach.components.stages import STAGES
from banach.operator.operator import Operator
from banach.operator.trees import arrays_by_path


def digest_of(operator: Operator) -> str:
    """A hash of the operator's weights and structure, which saving and loading keep."""
    content = hashlib.sha256(repr(structure_of(operator)).encode())
    for _, array in sorted(arrays_by_path(operator).items()):
        values = np.asarray(array, order="C")
        if values.dtype.kind == "f":
            values = values.astype(operator.hardware.dtype, copy=False)
        content.update(values.tobytes())
    return content.hexdigest()


def structure_of(operator: Operator) -> dict[str, str]:
    """All of the stages but their arrays' values: a description of each part, by its path."""
    return dict(part for role in STAGES for part in _parts(getattr(operator, role), role))


def _parts(node: Any, path: str) -> Iterator[tuple[str, str]]:
    children: Mapping[Any, Any] = {}
    if eqx.is_array(node) or isinstance(node, jax.ShapeDtypeStruct):
        description = f"an array of shape {node.shape}"
    elif node is None or isinstance(node, int | float | complex | str):
        description = repr(node)
    elif isinstance(node, tuple | list | Mapping):
        description = f"{len(node)} items"
        children = node if isinstance(node, Mapping) else dict(enumerate(node))
    elif dataclasses.is_dataclass(node) and not isinstance(node, type):
        description = f"a {type(node).__name__}"
        names = [field.name for field in dataclasses.fields(node) if field.compare]
        children = {name: getattr(node, name, None) for name in names}
    else:
        description = getattr(node, "__name__", type(node).__name__)
    yield path, description
    for name in sorted(children, key=str):
        yield from _parts(children[name], f"{path}.{name}")
