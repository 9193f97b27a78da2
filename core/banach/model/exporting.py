"""Exports an operator for other runtimes, and proves each export before it is kept."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import util
from typing import Any, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from banach.components.stages import STAGES
from banach.errors import BanachError
from banach.geometry.grids import Floats, Grid, Shape
from banach.geometry.sampled import Sampled
from banach.model.model import Model
from banach.operator.queries import query_for
from banach.runtime.devices import running_on

Function = Callable[[Any], Any]

#: The relative difference from Banach's own result that an export may have.
TOLERANCE = 1e-5


@final
@dataclass(frozen=True)
class Export:
    content: bytes
    input_shape: tuple[int, ...]
    output_shape: tuple[int, ...]
    #: How far the reloaded export is from Banach's result, in relative L² norm.
    difference: float


@final
@dataclass(frozen=True)
class Format:
    suffix: str
    #: The bytes of a function of a batch, and the function that they give when loaded again.
    convert: Callable[[Function, Any], tuple[bytes, Function]]


def export(model: Model, name: str, resolution: Shape | None = None) -> Export:
    """The operator for batches of inputs at one resolution, by default training's."""
    operator = model.operator
    space, mesh = operator.input, operator.sampling.input
    if space.masked or (space.layout == "points" and isinstance(mesh, Grid)):
        message = "inputs with missing values, or with points of their own, cannot be exported"
        raise BanachError(message, hint="use `banach predict`, or the Python API")
    if resolution is not None and space.form != "grid":
        raise BanachError(f"{space} has no other resolution", place="--resolution")
    inputs = model.metadata.trust.typical_inputs().on(
        mesh if resolution is None else Grid.of(space.domain, resolution)
    )
    batch = np.moveaxis(inputs.values, 1, -1) if space.channels > 1 else inputs.values[:, 0]
    batch = batch.astype(operator.hardware.dtype)
    with running_on(operator.hardware):
        expected = np.asarray(eqx.filter_jit(eqx.filter_vmap(model))(batch))
        try:
            content, loaded = FORMATS[name].convert(jax.vmap(model.__call__), batch)
            found = np.concatenate([loaded(batch[:1]), loaded(batch[1:])])
        except BanachError:
            raise
        except Exception as error:  # converters raise errors of every kind
            raise _blamed(model, name, inputs[:1].batch(), error) from None
    difference = float(np.linalg.norm(found - expected) / (np.linalg.norm(expected) or 1))
    if not difference <= TOLERANCE:
        raise BanachError(
            f"the {name} export differs from the model by {difference:.2g}, so it was not kept",
            hint="a model that amplifies rounding may pass with --set hardware.precision=float64",
        )
    return Export(content, batch.shape[1:], expected.shape[1:], difference)


def _blamed(model: Model, name: str, batch: Sampled, error: Exception) -> BanachError:
    """Convert the stages one by one, to name the first that fails."""
    value: Any = jax.tree.map(lambda values: values[0], batch)
    operator, culprit, cause = model.operator, "operator", error
    for role in STAGES:
        query = [query_for(operator, batch.mesh)] if role == "decoder" else []

        def stage(values: Any, like: Any = value, role: str = role, query: Any = query) -> Any:
            given = like.with_values(values) if isinstance(like, Sampled) else values
            return getattr(operator, role)(given, *query)

        values = getattr(value, "values", value)
        try:
            function = jax.vmap(lambda values: jax.tree.leaves(stage(values))[0])
            FORMATS[name].convert(function, np.asarray(values)[None])[1](np.asarray(values)[None])
        except Exception as failure:
            culprit, cause = f"{role} '{getattr(model.spec, role).kind}'", failure
            break
        value = stage(values)
    summary = str(cause).strip().partition("\n")[0][:200]
    return BanachError(
        f"{name} cannot express the {culprit} ({summary})",
        hint="try the other format, or another stage",
    )


def _any_number_of(batch: Floats) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(
        (*jax.export.symbolic_shape("samples"), *batch.shape[1:]), batch.dtype
    )


def _to_stablehlo(function: Function, batch: Floats) -> tuple[bytes, Function]:
    exported = jax.export.export(jax.jit(function))(_any_number_of(batch))
    content = bytes(exported.mlir_module_serialized)
    return content, lambda values: replace(exported, mlir_module_serialized=content).call(
        jnp.asarray(values)
    )


def _to_onnx(function: Function, batch: Floats) -> tuple[bytes, Function]:
    if not (util.find_spec("jax2onnx") and util.find_spec("onnxruntime")):
        raise BanachError("ONNX needs an extra", hint='install it with pip install ".[onnx]"')
    import jax2onnx
    import onnxruntime

    model = jax2onnx.to_onnx(
        function, [_any_number_of(batch)], input_names=["input"], output_names=["output"]
    )
    content = model.SerializeToString()
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    return content, lambda values: session.run(None, {"input": values})[0]


FORMATS = {"stablehlo": Format(".mlirbc", _to_stablehlo), "onnx": Format(".onnx", _to_onnx)}
