import jax.numpy as jnp
import numpy as np
import pytest

from banach import Sampled, resample
from banach.geometry import PointSet
from support import grid

pytestmark = pytest.mark.usefixtures("float64")


def sampled(function, mesh):
    return Sampled(jnp.asarray(function(*mesh.coordinates))[None], mesh)


@pytest.mark.parametrize("placement", ["nodes", "left", "cells"])
def test_cubics_are_reproduced_on_grids_and_at_points(placement):
    def cubic(x, y):
        return (x - 0.3) ** 3 * (1 + y) - y**3

    source, target = grid(7, 10, placement=placement), grid(13, 5, placement=placement)
    points = PointSet.equally_weighted(source.domain, np.random.default_rng(0).random((2, 30)))
    for mesh in (target, points):
        found = resample(sampled(cubic, source), mesh).values
        np.testing.assert_allclose(found, sampled(cubic, mesh).values, atol=1e-12)


@pytest.mark.parametrize("placement", ["nodes", "left", "cells"])
def test_periodic_interpolation_has_order_eight_across_the_seam(placement):
    def wave(x):
        return np.sin(2 * np.pi * x + 1)

    target = grid(101, periodic=True, placement=placement)
    errors = [
        abs(resample(sampled(wave, source), target).values - wave(target.coordinates)).max()
        for source in (grid(n, periodic=True, placement=placement) for n in (16, 32))
    ]
    assert np.log2(errors[0] / errors[1]) > 7.5


@pytest.mark.parametrize("placement", ["nodes", "cells"])
def test_quadrature_has_order_two(placement):
    grids = (grid(n, n, placement=placement) for n in (20, 40))
    errors = [np.sum(g.weights * np.exp(g.coordinates.sum(0))) - (np.e - 1) ** 2 for g in grids]
    assert np.log2(errors[0] / errors[1]) == pytest.approx(2, abs=0.1)
