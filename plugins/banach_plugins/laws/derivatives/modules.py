"""The test of the order of derivatives on grids."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, final

import jax.numpy as jnp
import numpy as np

from banach import Field, Grid, Sampled
from banach.components import Case, Problem
from banach.geometry import Floats, Mesh
from banach.physics import (
    Call,
    Coordinate,
    Derivative,
    Input,
    Output,
    Term,
    evaluate,
    expanded,
    walk,
)
from banach.residuals import Fields, GridDiscretisation
from banach.spaces import Domain
from banach_plugins.derivatives.differences.settings import OnGrids

#: Points on each axis of the coarser grid, by the number of axes.
_POINTS = {1: 32, 2: 32, 3: 24}
#: A measured order may fall so far short, since the grids are not yet fine.
_SLACK = 0.75
_ROUNDING = 1e-8
_KINKED = ("abs", "sign", "minimum", "maximum")


@final
@dataclass(frozen=True)
class _Waves:
    """In each channel, 2 + ½ Π sin(k s + phase), with a factor for each axis of a space."""

    space: Field
    phases: Floats

    def __call__(self, mesh: Mesh, axes: Sequence[str] = (), library: Any = np) -> Any:
        """The values on a mesh that has its axes, or their derivative along `axes`."""
        product = library.ones((self.space.channels, *mesh.shape)) / 2
        for axis, phases in zip(self.space.domain.axes, self.phases, strict=True):
            index = mesh.domain.names.index(axis.name)
            wavenumber = 2 * np.pi if mesh.domain.axes[index].periodic or axis.periodic else 3.0
            count = axes.count(axis.name)
            angles = library.add.outer(
                phases + count * np.pi / 2, wavenumber * mesh.fractions[index]
            )
            product = product * library.sin(angles) * (wavenumber / axis.length) ** count
        return product if axes else product + 2


def check_order(derivatives: OnGrids, problem: Problem, case: Case) -> None:
    assert problem.physics is not None
    discretisation = derivatives.build(problem)
    assert isinstance(discretisation, GridDiscretisation)
    rng = np.random.default_rng(case["seed"])
    given, wanted = (
        _Waves(space, rng.uniform(0, 2 * np.pi, (space.domain.dimension, space.channels)))
        for space in (problem.input, problem.output)
    )
    coarse = _POINTS.get(problem.output.domain.dimension, 12)
    terms = [term for each in problem.physics.equations for term in walk(each.residual)]
    for term in dict.fromkeys(filter(_is_smooth_derivative, terms)):
        assert isinstance(term, Derivative)
        errors = [
            _error(term, discretisation, given, wanted, points, case["stretched"])
            for points in (coarse, 2 * coarse)
        ]
        if errors[1] < _ROUNDING:
            continue
        found = np.log2(errors[0] / errors[1])
        assert found > derivatives.least_order - _SLACK, (
            f"the derivative along {', '.join(term.axes)} converges at the order {found:.1f}, "
            f"not {derivatives.least_order}: its error goes from {errors[0]:.2g} to {errors[1]:.2g}"
        )


def _is_smooth_derivative(term: Term) -> bool:
    has_kink = any(isinstance(each, Call) and each.function in _KINKED for each in walk(term))
    return isinstance(term, Derivative) and not has_kink


def _error(
    term: Derivative,
    discretisation: GridDiscretisation,
    given: _Waves,
    wanted: _Waves,
    points: int,
    stretched: bool,
) -> float:
    """The root mean square error of a term, relative to its own."""
    own, grid = (_grid(each.space.domain, points, stretched) for each in (given, wanted))

    def network(query: Mesh) -> Sampled:
        return Sampled(wanted(query, library=jnp), query)

    def exactly(leaf: Any) -> Any:
        if isinstance(leaf, Coordinate):
            return grid.coordinates[grid.domain.names.index(leaf.axis)]
        bare, axes = (leaf.operand, leaf.axes) if isinstance(leaf, Derivative) else (leaf, ())
        assert isinstance(bare, Input | Output)
        return (given if isinstance(bare, Input) else wanted)(grid, axes)[bare.channel]

    function = Sampled(jnp.asarray(given(own)), own)
    found = Fields(function, network(grid), discretisation.derivative, network)(term)
    truth = evaluate(expanded(term), exactly, np)
    return float(np.linalg.norm(found - truth) / (np.linalg.norm(truth) or 1))


def _grid(domain: Domain, points: int, stretched: bool) -> Grid:
    even = Grid.of(domain, points)
    if not stretched:
        return even
    lines = [even.fractions_along(index) for index in range(domain.dimension)]
    moved = [line + 0.04 * np.sin(2 * np.pi * line) for line in lines]
    return Grid(domain, even.shape, tuple(tuple(line.tolist()) for line in moved))
