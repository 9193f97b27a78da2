"""Checks jaxtyping's annotations, such as `Float[Array, "channels *shape"]`, while tests run."""

import inspect
from importlib.util import find_spec
from pathlib import Path
from types import UnionType
from typing import Any, Union, get_args, get_origin

from beartype import beartype
from jaxtyping import AbstractArray, install_import_hook


def install(*packages):
    """Check the packages' modules that are imported from now on."""
    modules = [module for package in packages for module in _modules_with_shapes(package)]
    install_import_hook(modules, f"{__name__}.check_arrays")


def check_arrays(function):
    """Have beartype check the shapes and dtypes in a signature. mypy checks all the rest."""
    function.__annotations__ = {
        name: _of_any_array(annotation)
        for name, annotation in function.__annotations__.items()
        if _has_shape(annotation)
    }
    return beartype(function)


def _is_array(annotation):
    return inspect.isclass(annotation) and issubclass(annotation, AbstractArray)


def _has_shape(annotation):
    return _is_array(annotation) or any(map(_has_shape, get_args(annotation)))


def _of_any_array(annotation):
    """The annotation with NumPy's arrays allowed beside JAX's, as they are in JAX itself."""
    if _is_array(annotation):
        return annotation.dtype[Any, annotation.dim_str]
    origin = get_origin(annotation)
    if origin is UnionType:
        origin = Union
    if origin in (Union, tuple, list):
        return origin[tuple(map(_of_any_array, get_args(annotation)))]
    return annotation


def _modules_with_shapes(package):
    """The hook slows every call in a module, so it leaves out those with nothing to check."""
    folder = Path(find_spec(package).origin).parent
    for path in folder.rglob("*.py"):
        if "\nfrom jaxtyping import" in path.read_text("utf-8"):
            yield ".".join([package, *path.relative_to(folder).with_suffix("").parts])
