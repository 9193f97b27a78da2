"""The tests of the laws that every stage must obey."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from banach import Field, Fitted, Grid, PointSet, Sampled, Vector, raising_refusals
from banach.components import Case
from banach.geometry import Floats, Mesh
from banach.testing import Subject, assert_close, reloaded, values_of, with_values

#: The step of a central finite difference.
_STEP = 1e-6


def check_shapes(subject: Subject, case: Case) -> None:
    value = subject.example(case)
    declared = subject.site.output
    expected: tuple[int, ...]
    for query in _queries(subject, case):
        output = eqx.filter_eval_shape(subject.module, *subject.arguments(value, query))
        if isinstance(declared, Vector):
            expected = (declared.size,)
            found = getattr(output, "shape", type(output).__name__)
        else:
            assert isinstance(output, Sampled), f"declared {declared}, but gave no `Sampled`"
            domain = output.mesh.domain
            assert domain == declared.domain, f"declared {declared}, but gave values on {domain}"
            rows = declared.channels if isinstance(declared, Field) else len(declared.attributes)
            expected = (rows, *(query or output.mesh).shape)
            found = output.values.shape
        assert found == expected, f"declared {declared}, of shape {expected}, but gave {found}"


def _queries(subject: Subject, case: Case) -> list[Mesh | None]:
    """For a decoder, a grid and two corners of the box. Other stages take no query."""
    if subject.name != "decoder":
        return [None]
    domain = subject.site.output.domain
    grid = Grid.of(domain, max(case["shape"], default=9))
    if not domain.axes:
        return [grid]
    corners = jnp.array([[axis.lower, axis.upper] for axis in domain.axes])
    return [grid, PointSet.equally_weighted(domain, corners)]


def check_finite(subject: Subject, case: Case) -> None:
    value = subject.example(case)
    if not subject.upstream:  # a multiple of another stage's output need not be valid
        value = with_values(value, case["scale"] * values_of(value))
    assert np.isfinite(values_of(subject(value))).all(), "the output holds NaN or infinity"


def check_compilation(subject: Subject, case: Case) -> None:
    value = subject.example(case)
    compiled = subject(value)
    with raising_refusals():
        eager = subject.module(*subject.arguments(value))
    assert_close(eager, compiled, "eager evaluation differs from jit")
    assert_close(_apply_to_batch(subject, [value, value])[0], compiled, "vmap differs from jit")


def check_independence(subject: Subject, case: Case) -> None:
    value = subject.example(case)
    first = _apply_to_batch(subject, [value, subject.example(case, other=1)])
    second = _apply_to_batch(subject, [value, subject.example(case, other=2)])
    assert_close(first[0], second[0], "the output changes with the batch's other sample")


def _apply_to_batch(subject: Subject, values: list[Any]) -> Floats:
    batch = jax.tree.map(lambda *leaves: np.stack(leaves), *values)
    query = subject.arguments(values[0])[1:]
    with raising_refusals():
        return values_of(_vmapped(subject.module, batch, *query))


@eqx.filter_jit
def _vmapped(module: Any, batch: Any, *query: Any) -> Any:
    return jax.vmap(lambda value: module(value, *query))(batch)


def check_gradients(subject: Subject, case: Case) -> None:
    """Differentiate a random projection of the output, along a random direction."""
    rng = np.random.default_rng(case["seed"])
    value = subject.example(case)
    output = values_of(subject(value))
    projection = rng.standard_normal(output.shape)
    weights, rest = eqx.partition(
        subject.module, eqx.is_inexact_array, is_leaf=lambda node: isinstance(node, Fitted)
    )

    def gradients_at(weights: Any) -> Any:
        with raising_refusals():
            gradients = _gradients(weights, rest, projection, *subject.arguments(value))
            return jax.tree.map(np.asarray, gradients)

    weight_gradient, input_gradient = gradients_at(weights)
    unreached = _paths_of_zeros(weight_gradient)
    if unreached:
        # Some draws switch a narrow ReLU layer off, which positive weights undo.
        unreached &= _paths_of_zeros(gradients_at(jax.tree.map(_made_positive, weights))[0])
    assert not unreached, f"no gradient reaches {', '.join(sorted(unreached))}"

    # The input moves towards another valid input, and so stays valid.
    input_direction = values_of(subject.example(case, other=1)) - values_of(value)
    weights = jax.tree.map(np.asarray, weights)
    weight_direction = jax.tree.map(
        lambda weight: np.abs(weight).mean() * rng.standard_normal(weight.shape), weights
    )

    def change_after(step: float) -> float:
        moved_weights = jax.tree.map(
            lambda weight, direction: jnp.asarray(weight + step * direction),
            weights,
            weight_direction,
        )
        moved_value = with_values(value, values_of(value) + step * input_direction)
        moved_output = subject(moved_value, module=eqx.combine(moved_weights, rest))
        return float(np.vdot(values_of(moved_output) - output, projection))

    terms = jax.tree.leaves(jax.tree.map(np.multiply, weight_direction, weight_gradient))
    terms.append(input_direction * input_gradient)
    claimed = sum(np.sum(term) for term in terms)
    measured = (change_after(_STEP) - change_after(-_STEP)) / (2 * _STEP)
    allowed = 1e-4 * sum(np.linalg.norm(term) for term in terms) + 1e-8 * np.linalg.norm(output)
    message = f"the slope is {measured:.6g}, but the gradient gives {claimed:.6g}"
    assert abs(claimed - measured) <= allowed, message


def _made_positive(weight: Any) -> Any:
    is_bias = weight.ndim == 1
    return jnp.asarray(np.abs(weight) + 1 if is_bias else np.abs(weight))


def _paths_of_zeros(gradient: Any) -> set[str]:
    leaves = jax.tree.leaves_with_path(gradient)
    return {jax.tree_util.keystr(path) for path, leaf in leaves if not np.any(leaf != 0)}


@eqx.filter_jit
def _gradients(weights: Any, rest: Any, projection: Any, value: Any, *query: Any) -> Any:
    """The gradients of the projected output: by the weights, and by the input's values."""

    def projected(weights: Any, values: Any) -> Any:
        output = eqx.combine(weights, rest)(with_values(value, values), *query)
        return jnp.vdot(getattr(output, "values", output), projection)

    return jax.grad(projected, (0, 1))(weights, getattr(value, "values", value))


def check_saving(subject: Subject, case: Case) -> None:
    def build_anew() -> Any:
        return subject.component.build(subject.site, jax.random.key(1))

    value = subject.example(case)
    loaded = reloaded(subject.module, build_anew)
    assert_close(subject(value, module=loaded), subject(value), "the loaded module differs", 0)
