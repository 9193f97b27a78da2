"""Tests a decoder on polynomials and waves, which are known exactly."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from banach import Field, Grid, Sampled
from banach.components import Case
from banach.geometry import Floats, PointSet
from banach.testing import Subject, assert_close, mesh_of, values_of
from banach_plugins.particles.states import positions_in

#: A function of fractions of the box, which have shape (dimension, ...).
Function = Callable[[Any], Any]

_QUERIES = 200
_POINTS = {1: 48, 2: 24, 3: 16}


def polynomial_reproduction(subject: Subject, case: Case) -> None:
    """A product of as many linear factors as the degree comes back exactly."""
    rng, dimension = np.random.default_rng(case["seed"]), subject.site.output.domain.dimension
    slopes = rng.uniform(1, 2, (_degree(subject, "polynomial-reproduction"), dimension))

    def polynomial(at: Any) -> Any:
        return 1 + jnp.prod(1 + jnp.tensordot(slopes, at - 0.5, 1), axis=0)

    queries = rng.uniform(0.47, 0.53, (dimension, _QUERIES))
    found = _decoded(subject, polynomial, 2 * _POINTS[dimension], queries)
    assert_close(found, polynomial(queries), "a polynomial is not reproduced", 1e-9)


def approximation_order(subject: Subject, case: Case) -> None:
    """Twice the points on each axis divide the error by at least 2^(degree + ½)."""
    rng, dimension = np.random.default_rng(case["seed"]), subject.site.output.domain.dimension
    degree, phase = _degree(subject, "approximation-order"), rng.uniform(0, 2 * np.pi)

    def wave(at: Any) -> Any:
        return jnp.cos(2 * np.pi * at.sum(axis=0) + phase)

    # Crowded towards the ends, where a fit goes wrong if it does anywhere.
    queries = rng.beta(0.4, 0.4, (dimension, _QUERIES))

    def error(points: int) -> float:
        return float(
            np.sqrt(np.mean((_decoded(subject, wave, points, queries) - wave(queries)) ** 2))
        )

    errors = [error(_POINTS[dimension])]
    for factor in (2, 4):
        errors.append(error(factor * _POINTS[dimension]))
        if errors[-1] < max(1e-10, errors[-2] / 2 ** (degree + 0.5)):
            return
    order = np.log2(errors[-2] / errors[-1])
    raise AssertionError(f"the error falls with order {order:.1f}, to {errors[-1]:.2g}")


def _degree(subject: Subject, kind: str) -> int:
    claim: Any = subject.claims[kind]
    return int(claim.degree)


def _decoded(subject: Subject, function: Function, points: int, queries: Floats) -> Floats:
    """The decoder's values of `function`, less the units that its normaliser adds."""
    domain = subject.site.output.domain
    query = PointSet.equally_weighted(domain, jnp.asarray(positions_in(domain, queries)))
    module = subject.module
    if hasattr(module, "max_error"):
        # An order shows on coarse grids, whose errors a decoder would otherwise refuse.
        module = replace(module, max_error=1.0)
    zero, one, found = (
        values_of(subject(_samples_of(subject, each, points), query, module=module))[0]
        for each in (lambda at: 0 * at[0], lambda at: 1 + 0 * at[0], function)
    )
    return np.asarray((found - zero) / (one - zero))


def _samples_of(subject: Subject, function: Function, points: int) -> Sampled:
    space = subject.site.input
    grid = Grid.of(space.domain, points)
    if isinstance(space, Field):
        mesh = mesh_of(space, grid.shape)
        return Sampled(jnp.stack([function(jnp.asarray(mesh.fractions))] * space.channels), mesh)
    # Particles that have bunched and parted, but not crossed.
    at = grid.fractions + 0.04 * np.sin(2 * np.pi * np.roll(grid.fractions, 1, axis=0) + 1)
    slopes = jax.grad(lambda at: function(at).sum())(jnp.asarray(at))
    momenta = [slope / axis.length for slope, axis in zip(slopes, space.domain.axes, strict=True)]
    return Sampled(jnp.stack([*positions_in(space.domain, at), *momenta, function(at)]), grid)
