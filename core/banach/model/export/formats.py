"""Converts a JAX function of a batch to each export format, and loads the result again."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import metadata, util
from typing import Any, final

import jax
import jax.numpy as jnp
import numpy as np

from banach.errors import BanachError
from banach.geometry.grids import Floats
from banach.nn.convolution import only_real_numbers

Function = Callable[[Any], Any]


@final
@dataclass(frozen=True)
class ExportFormat:
    """A file format for a function of a batch of any size.

    Attributes:
        suffix: The end of its files' names.
        convert: From a function and the shape of its batch to the file's content, and to the
            function that this content gives when it is loaded again.
        packages: Those that the conversion depends on.
    """

    suffix: str
    convert: Callable[[Function, jax.ShapeDtypeStruct], tuple[bytes, Function]]
    packages: tuple[str, ...]

    def check_works(self, name: str) -> None:
        """Raise a `BanachError` if the converter fails even on the simplest function."""
        example = np.ones((1, 2), np.float32)
        try:
            _, loaded = self.convert(lambda values: values + values, any_number_of(example))
            loaded(example)
        except BanachError:
            raise
        except Exception as error:  # a broken installation raises errors of every kind
            versions = ", ".join(map(_with_version, self.packages))
            raise BanachError(
                f"the {name} converter does not work in this environment, for any model "
                f"({type(error).__name__}: {first_line(error)})",
                hint=f"found {versions}; "
                'pip install ".[onnx]" installs versions that work together',
            ) from None


def first_line(error: Exception) -> str:
    """The start of another library's message."""
    return str(error).strip().partition("\n")[0][:200]


def _with_version(package: str) -> str:
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return f"no {package}"


def any_number_of(batch: Floats, axes: str = "samples") -> jax.ShapeDtypeStruct:
    """The shape of a batch, with its leading `axes`, such as `samples, points`, of any size."""
    free = jax.export.symbolic_shape(axes)
    return jax.ShapeDtypeStruct((*free, *batch.shape[len(free) :]), batch.dtype)


def _to_stablehlo(function: Function, batch: jax.ShapeDtypeStruct) -> tuple[bytes, Function]:
    exported = jax.export.export(jax.jit(function))(batch)
    content = bytes(exported.mlir_module_serialized)
    loaded = replace(exported, mlir_module_serialized=content)
    return content, lambda values: loaded.call(jnp.asarray(values))


def _to_onnx(function: Function, batch: jax.ShapeDtypeStruct) -> tuple[bytes, Function]:
    if not (util.find_spec("jax2onnx") and util.find_spec("onnxruntime")):
        raise BanachError("ONNX needs an extra", hint='install it with pip install ".[onnx]"')
    import jax2onnx
    import onnxruntime

    # The converter's own code mixes types, whatever the caller has asked of theirs.
    with jax.numpy_dtype_promotion("standard"), only_real_numbers(True):
        model = jax2onnx.to_onnx(function, [batch], input_names=["input"], output_names=["output"])
    _drop_unused_constants(model.graph)
    content = model.SerializeToString()
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    return content, lambda values: session.run(None, {"input": values})[0]


def _drop_unused_constants(graph: Any) -> set[str]:
    """Remove those that the converter leaves in a loop, of which a runtime warns one by one.

    Returns:
        The names that the graph and its inner graphs read.
    """
    used = {output.name for output in graph.output}
    for node in graph.node:
        used.update(node.input)
        for attribute in node.attribute:
            if attribute.HasField("g"):
                used |= _drop_unused_constants(attribute.g)
    for constant in [each for each in graph.initializer if each.name not in used]:
        graph.initializer.remove(constant)
    return used


FORMATS = {
    "stablehlo": ExportFormat(".mlirbc", _to_stablehlo, ("jax", "jaxlib")),
    "onnx": ExportFormat(".onnx", _to_onnx, ("jax", "jax2onnx", "flax", "onnxruntime")),
}
