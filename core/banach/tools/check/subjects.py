"""What a law is tested on: one stage, a whole operator or a source."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from banach.components.laws import Case, Law
from banach.components.stages import STAGES, Site
from banach.geometry.grids import Floats, Grid
from banach.geometry.sampled import Mesh, Sampled, Value
from banach.runtime.refusals import raising_refusals
from banach.spaces.types import Vector
from banach.spec.model import Spec
from banach.tools.check.examples import Smooth, mesh_of


@final
@dataclass(frozen=True)
class Subject:
    """A built module in double precision, and a supply of inputs for it."""

    #: A stage's role, `operator` or `source`.
    name: str
    spec: Spec
    site: Site[Any, Any]
    module: Any = None
    #: The laws that it claims, by kind, with the settings that it gave them.
    claims: Mapping[str, Law] = field(default_factory=dict)
    #: Functions in its input space, if that is a `Field`.
    functions: Smooth | None = None
    #: Makes inputs of a type that only an earlier stage can.
    upstream: Callable[[Case], Value] | None = None
    #: An operator's three.
    stages: tuple["Subject", ...] = ()

    @property
    def is_stage(self) -> bool:
        return self.name in STAGES

    @property
    def component(self) -> Any:
        """The settings of the stage or source."""
        return getattr(self.spec, self.name) if self.is_stage else self.spec.data

    @property
    def shapes(self) -> tuple[tuple[int, ...], ...]:
        """The training grid's shape, and one that is odd and unequal."""
        mesh = self.site.sampling.input
        trained = mesh.shape if isinstance(mesh, Grid) else _like_a_grid(mesh)
        return trained, tuple(size + 1 + size % 2 + 2 * index for index, size in enumerate(trained))

    def example(self, case: Case, mesh: Mesh | None = None, *, other: int = 0) -> Any:
        """The case's input, or an `other` one. A field is on `mesh`, or else the case's shape."""
        seed, space = case["seed"] + 100_003 * other, self.site.input
        if isinstance(space, Vector):
            return jnp.asarray(np.random.default_rng(seed).standard_normal(space.size) / 2)
        if self.upstream:
            return self.upstream({**case, "seed": seed})
        assert self.functions is not None
        if mesh is None:
            mesh = mesh_of(space, tuple(case.get("shape", self.shapes[0])))
        return Sampled(jnp.asarray(self.functions.values(mesh, seed, case["waves"])), mesh)

    def arguments(self, value: Value, query: Mesh | None = None) -> tuple[Any, ...]:
        """What the module is called with. A decoder's query defaults to the training outputs'."""
        return (value, query or self.site.sampling.output) if self.name == "decoder" else (value,)

    def __call__(self, value: Value, query: Mesh | None = None, *, module: Any = None) -> Any:
        """The compiled result, of the subject's module or of a changed copy."""
        for stage in self.stages:
            value = stage(value, query)
        if self.stages:
            return value
        with raising_refusals():
            result = _call(module or self.module, *self.arguments(value, query))
            return jax.block_until_ready(result)


def _like_a_grid(mesh: Mesh) -> tuple[int, ...]:
    return (max(2, round(mesh.size ** (1 / mesh.domain.dimension))),) * mesh.domain.dimension


@eqx.filter_jit
def _call(module: Any, *arguments: Any) -> Any:
    return module(*arguments)


def values_of(value: Any) -> Floats:
    return np.asarray(value.values if isinstance(value, Sampled) else value)


def with_values(value: Value, values: Any) -> Value:
    array = jnp.asarray(values)
    return value.with_values(array) if isinstance(value, Sampled) else array


def assert_close(found: Any, expected: Any, what: str, tolerance: float = 1e-8) -> None:
    """Raise an `AssertionError` unless the two agree, relative to the larger."""
    found, expected = values_of(found), values_of(expected)
    if found.shape != expected.shape:
        raise AssertionError(f"{what}: shape {found.shape} differs from {expected.shape}")
    gap, size = np.abs(found - expected).max(), max(np.abs(found).max(), np.abs(expected).max())
    if not gap <= tolerance * size:
        raise AssertionError(f"{what}: off by {gap / size:.2g} of its size")
