"""The laws that every stage must obey."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from banach import Field, Fitted, Grid, Sampled, Vector, raising_refusals
from banach.components import Case
from banach.geometry import PointSet
from banach.testing import Subject, assert_close, reloaded, values_of, with_values

_STEP = 1e-6


def shapes(subject: Subject, case: Case) -> None:
    value, declared = subject.example(case), subject.site.output
    queries: list[Any] = [None]
    expected: tuple[int, ...]
    if subject.name == "decoder":
        domain = declared.domain
        corners = jnp.array([[axis.lower, axis.upper] for axis in domain.axes]).reshape(-1, 2)
        queries = [Grid.of(domain, max(case["shape"], default=9))]
        queries += [PointSet.equally_weighted(domain, corners)] if domain.axes else []
    for query in queries:
        output = eqx.filter_eval_shape(subject.module, *subject.arguments(value, query))
        if isinstance(declared, Vector):
            found, expected = getattr(output, "shape", type(output).__name__), (declared.size,)
        else:
            assert isinstance(output, Sampled), f"declared {declared}, but gave no `Sampled`"
            where = output.mesh.domain
            assert where == declared.domain, f"declared {declared}, but gave values on {where}"
            rows = declared.channels if isinstance(declared, Field) else len(declared.attributes)
            found, expected = output.values.shape, (rows, *(query or output.mesh).shape)
        assert found == expected, f"declared {declared}, of shape {expected}, but gave {found}"


def finite(subject: Subject, case: Case) -> None:
    value = subject.example(case)
    if not subject.upstream:
        value = with_values(value, case["scale"] * values_of(value))
    assert np.isfinite(values_of(subject(value))).all(), "the output holds NaN or infinity"


def compilation(subject: Subject, case: Case) -> None:
    value = subject.example(case)
    compiled = subject(value)
    with raising_refusals():
        eager = subject.module(*subject.arguments(value))
    assert_close(eager, compiled, "eager evaluation differs from jit")
    assert_close(_in_batch(subject, [value, value])[0], compiled, "vmap differs from jit")


def independence(subject: Subject, case: Case) -> None:
    value, *others = (subject.example(case, other=other) for other in range(3))
    first, second = (_in_batch(subject, [value, other])[0] for other in others)
    assert_close(first, second, "the output changes with the batch's other sample")


def _in_batch(subject: Subject, values: list[Any]) -> Any:
    batch = jax.tree.map(lambda *each: np.stack(each), *values)
    with raising_refusals():
        return values_of(_vmapped(subject.module, batch, *subject.arguments(values[0])[1:]))


@eqx.filter_jit
def _vmapped(module: Any, batch: Any, *query: Any) -> Any:
    return jax.vmap(lambda value: module(value, *query))(batch)


def gradients(subject: Subject, case: Case) -> None:
    value, rng = subject.example(case), np.random.default_rng(case["seed"])
    weights, rest = eqx.partition(
        subject.module, eqx.is_inexact_array, is_leaf=lambda node: isinstance(node, Fitted)
    )
    output = values_of(subject(value))
    probe = rng.standard_normal(output.shape)

    def gradient_at(weights: Any) -> Any:
        with raising_refusals():
            return jax.tree.map(
                np.asarray, _gradient(weights, rest, probe, *subject.arguments(value))
            )

    by_weights, by_input = gradient_at(weights)
    if unreached := _unreached(by_weights):
        # Some draws switch a narrow ReLU layer off, which larger positive weights undo.
        raised = jax.tree.map(lambda w: jnp.asarray(np.abs(w) + (w.ndim == 1)), weights)
        unreached &= _unreached(gradient_at(raised)[0])
    assert not unreached, f"no gradient reaches {', '.join(sorted(unreached))}"

    # The input moves towards another valid one, and so stays valid.
    towards = values_of(subject.example(case, other=1)) - values_of(value)
    weights = jax.tree.map(np.asarray, weights)
    drift = jax.tree.map(lambda w: np.abs(w).mean() * rng.standard_normal(w.shape), weights)

    def moved(step: float) -> float:
        module = eqx.combine(
            jax.tree.map(lambda w, d: jnp.asarray(w + step * d), weights, drift), rest
        )
        result = subject(with_values(value, values_of(value) + step * towards), module=module)
        return float(np.vdot(values_of(result) - output, probe))

    terms = [towards * by_input, *jax.tree.leaves(jax.tree.map(np.multiply, drift, by_weights))]
    claimed, measured = sum(map(np.sum, terms)), (moved(_STEP) - moved(-_STEP)) / (2 * _STEP)
    allowed = 1e-4 * sum(map(np.linalg.norm, terms)) + 1e-8 * np.linalg.norm(output)
    message = f"the slope is {measured:.6g}, but the gradient gives {claimed:.6g}"
    assert abs(claimed - measured) <= allowed, message


def _unreached(gradient: Any) -> set[str]:
    leaves = jax.tree.leaves_with_path(gradient)
    return {jax.tree_util.keystr(path) for path, leaf in leaves if not np.any(leaf != 0)}


@eqx.filter_jit
def _gradient(weights: Any, rest: Any, probe: Any, value: Any, *query: Any) -> Any:
    def projected(weights: Any, values: Any) -> Any:
        output = eqx.combine(weights, rest)(with_values(value, values), *query)
        return jnp.vdot(getattr(output, "values", output), probe)

    return jax.grad(projected, (0, 1))(weights, getattr(value, "values", value))


def saving(subject: Subject, case: Case) -> None:
    value = subject.example(case)
    loaded = reloaded(
        subject.module, lambda: subject.component.build(subject.site, jax.random.key(1))
    )
    assert_close(subject(value, module=loaded), subject(value), "the loaded module differs", 0)
