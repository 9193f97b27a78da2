"""What a law is tested on: one stage, a whole operator or a source."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from banach.components.base import Component
from banach.components.claims import Case
from banach.components.stages import STAGES, Site
from banach.geometry.grids import Grid
from banach.geometry.sampled import Mesh, Sampled, Value
from banach.runtime.refusals import raising_refusals
from banach.spaces.types import Field, Vector
from banach.spec.model import Spec
from banach.tools.check.meshes import mesh_of
from banach.tools.check.random_functions import RandomFunctions

#: Larger than any drawn seed, so that a case's other inputs are no other case's first one.
_SEED_STRIDE = 100_003


@final
@dataclass(frozen=True)
class Subject:
    """A stage, an operator or a source, built in double precision, with inputs to try it on.

    Attributes:
        name: `encoder`, `approximator`, `decoder`, `operator` or `source`.
        spec: The spec that it is part of.
        site: Its input and output types, the problem, and the shape of the training data.
        module: The Equinox module. A source has none.
        claims: The laws that a stage claims, by kind, with the settings that it gave them.
        functions: Functions in its input space, if its input is a `Field`.
        upstream: Gives the input of a case, if only the stage before it can make that type.
        stages: An operator's three stages.
    """

    name: str
    spec: Spec
    site: Site[Any, Any]
    module: Any = None
    claims: Mapping[str, Component] = field(default_factory=dict)
    functions: RandomFunctions | None = None
    upstream: Callable[[Case], Value] | None = None
    stages: tuple["Subject", ...] = ()

    @property
    def is_stage(self) -> bool:
        return self.name in STAGES

    @property
    def is_operator(self) -> bool:
        return self.name == "operator"

    @property
    def component(self) -> Any:
        """The settings of the stage or source."""
        return getattr(self.spec, self.name) if self.is_stage else self.spec.data

    @property
    def shapes(self) -> tuple[tuple[int, ...], ...]:
        """Two shapes of grid: the training inputs', and one whose sizes are odd and unequal."""
        mesh, space = self.site.sampling.input, self.site.input
        if isinstance(space, Field) and space.domain.dimension != mesh.domain.dimension:
            mesh = self.site.sampling.output  # the encoder has repeated the input along more axes
        if isinstance(mesh, Grid):
            trained = mesh.shape
        else:
            dimension = mesh.domain.dimension
            trained = (max(2, round(mesh.size ** (1 / dimension))),) * dimension
        odd = tuple(_next_odd(size) + 2 * index for index, size in enumerate(trained))
        return trained, odd

    @property
    def nodes(self) -> Mesh | None:
        """The only mesh that the subject takes, if it works node by node."""
        roles = STAGES if self.is_operator else [self.name] if self.is_stage else []
        by_node = any(getattr(self.spec, role).by_node for role in roles)
        return self.site.sampling.nodes if by_node else None

    def example(self, case: Case, mesh: Mesh | None = None, *, other: int = 0) -> Any:
        """An input for the subject.

        Args:
            case: Has the input's `seed` and `waves`, and may have the `shape` of its grid.
            mesh: Where to sample an input that is a field, in place of the case's grid.
            other: Above 0, the number of a further input for the same case.
        """
        seed = case["seed"] + _SEED_STRIDE * other
        space = self.site.input
        if isinstance(space, Vector):
            return jnp.asarray(np.random.default_rng(seed).standard_normal(space.size) / 2)
        if self.upstream:
            return self.upstream({**case, "seed": seed})
        assert self.functions is not None
        if mesh is None:
            mesh = self.nodes or mesh_of(space, tuple(case.get("shape", self.shapes[0])))
        return Sampled(jnp.asarray(self.functions.values(mesh, seed, case["waves"])), mesh)

    def arguments(self, value: Value, query: Mesh | None = None) -> tuple[Any, ...]:
        """What a stage's module is called with. The default query is the training outputs' mesh."""
        if self.name == "decoder":
            return value, query or self.nodes or self.site.sampling.output
        return (value,)

    def __call__(self, value: Value, query: Mesh | None = None, *, module: Any = None) -> Any:
        """Apply the compiled stage or operator.

        Args:
            value: The input.
            query: Where a decoder or an operator gives its output.
            module: A changed copy of the stage's module, to apply in its place.
        """
        if self.is_operator:
            # Stage by stage, which reuses the programs that the stages' own laws compiled.
            for stage in self.stages:
                value = stage(value, query)
            return value
        with raising_refusals():
            result = _call(module or self.module, *self.arguments(value, query))
            return jax.block_until_ready(result)


def _next_odd(number: int) -> int:
    return number + 2 if number % 2 else number + 1


@eqx.filter_jit
def _call(module: Any, *arguments: Any) -> Any:
    return module(*arguments)
