"""Arrays keyed by their path in a tree, so that reordering a module's fields cannot swap them."""

from collections.abc import Mapping
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import PyTree


def arrays_by_path(tree: PyTree) -> dict[str, Any]:
    return {
        _name(path): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
        if eqx.is_array(leaf) or isinstance(leaf, jax.ShapeDtypeStruct)
    }


def filled(like: PyTree, arrays: Mapping[str, Any]) -> PyTree:
    """`like` with every array replaced. Raises `ValueError` unless they match one to one."""
    expected = arrays_by_path(like)
    for name in sorted(expected.keys() | arrays.keys()):
        wanted, found = (side[name].shape if name in side else None for side in (expected, arrays))
        if wanted != found:
            raise ValueError(f"the array {name} should have shape {wanted}, and has {found}")

    def fill(path: tuple[Any, ...], leaf: Any) -> Any:
        return jnp.asarray(arrays[_name(path)], leaf.dtype) if _name(path) in expected else leaf

    return jax.tree.map_with_path(fill, like)


def _name(path: tuple[Any, ...]) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")
