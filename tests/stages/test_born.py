import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from banach import Grid
from banach.spaces import Axis, Domain
from banach_plugins.stages.born.modules import Green
from banach_plugins.stages.born.waves import Waves
from banach_plugins.stages.slices.modules import SliceLayer
from support import grid, relative

KEY = jax.random.key(0)


@pytest.mark.parametrize(
    ("zero_walls", "wave", "slope"), [(True, np.sin, np.cos), (False, np.cos, lambda x: -np.sin(x))]
)
def test_an_untrained_layer_inverts_the_laplacian_and_takes_its_gradient(
    float64, zero_walls, wave, slope
):
    mesh = grid(17, 14)
    x, y = np.pi * mesh.coordinates
    green = Green(Waves.resolved_by(mesh, 4, zero_walls=zero_walls), 1, 1, key=KEY)
    source_alone = jnp.array([[0.0], [0], [1]]), jnp.zeros(3)
    green = eqx.tree_at(lambda g: (g.terms.weight, g.terms.bias), green, source_alone)
    # Wavenumber 3 is a knot, so nothing is interpolated. Lengths are in units of 1/π.
    source = wave(3 * x) * wave(3 * y)
    expected = (
        np.array([3 * slope(3 * x) * wave(3 * y), 3 * wave(3 * x) * slope(3 * y), source]) / 18
    )
    assert relative(green(source[None], mesh)[1:], expected) < 1e-12


def test_the_transform_inverts_itself_on_three_unlike_axes(float64):
    axes = (
        Axis("x", 0, 1, True, "left"),
        Axis("y", 0, 2, False, "cells"),
        Axis("z", 0, 1, False, "nodes"),
    )
    mesh = Grid(Domain(axes), (9, 6, 7))
    waves = Waves.resolved_by(mesh, 5, zero_walls=False)
    spectrum = np.random.default_rng(0).standard_normal((2, 5, 5, 9))
    assert waves.interpolate(np.ones((2, 5, 5, 5))) == pytest.approx(np.ones_like(spectrum))
    assert (
        relative(waves.analyse(waves.synthesise(spectrum, mesh, None), mesh, None), spectrum)
        < 1e-12
    )


@pytest.mark.slow
def test_slice_attention_equals_its_definition_point_by_point(float64):
    layer, rng = SliceLayer(4, slices=3, heads=2, key=KEY), np.random.default_rng(0)
    values, weights = rng.standard_normal((4, 50)), np.full(50, 1 / 50)

    def normalised(array):
        return (array - array.mean(0)) / np.sqrt(array.var(0) + 1e-5)

    def softmax(logits):
        return np.exp(logits) / np.exp(logits).sum(1, keepdims=True)

    expected, logits = values.copy(), 2 * layer.membership(normalised(values)).T
    for head in range(2):
        shares = softmax(logits[:, 3 * head : 3 * head + 3])
        tokens = (
            shares.T @ (normalised(values).T @ layer.projections[head]) / shares.sum(0)[:, None]
        )
        query, key, value = np.split(tokens, 3, axis=1)
        expected += (shares @ softmax(query @ key.T / 2**0.5) @ value @ layer.output[head]).T
    expected += layer.feed_forward(normalised(expected))
    assert relative(layer(values, weights), expected) < 1e-5
