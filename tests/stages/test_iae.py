import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import banach
from banach import Field, Sampled
from banach_plugins.stages.fno.transform import Band
from banach_plugins.stages.iae.autoencoders import Autoencoder
from banach_plugins.stages.iae.modules import BlockSizes, IaeNetwork
from banach_plugins.stages.iae.positions import LatentAxis, in_space
from support import CIRCLE, circle, grid, relative

KEY = jax.random.key(0)


@pytest.mark.usefixtures("float64")
def test_an_autoencoder_equals_its_sums_with_the_kernels_formed():
    mesh = grid(7, 9)
    lines = in_space(mesh)
    autoencoder = Autoencoder(2, 3, [LatentAxis(3, 5, False), LatentAxis(4, 5, False)], key=KEY)
    values = jax.random.normal(KEY, (2, mesh.size))

    def formed(kernels):
        return np.kron(
            *(each @ line.harmonics(5) for each, line in zip(kernels, lines, strict=True))
        )

    factors = 1 + np.tanh(autoencoder.by_value(values))
    integrals = (factors * values * mesh.weights.ravel()) @ formed(autoencoder.encoders).T
    latent = autoencoder.latent(jnp.asarray(integrals * 12**0.5))
    expected = latent @ formed(autoencoder.decoders) / 12**0.5
    assert relative(autoencoder(values, lines, jnp.ones(3)), expected) < 1e-12


@pytest.mark.parametrize(
    ("shapes", "periodic", "skips"),
    [([(33,), (257,)], True, "dense"), ([(65, 81), (257, 321)], False, "residual")],
    ids=["1D", "2D"],
)
@pytest.mark.slow
@pytest.mark.usefixtures("float64")
def test_iae_net_gives_one_function_on_every_grid(shapes, periodic, skips):
    coarse, fine = (grid(*shape, periodic=periodic, placement="nodes") for shape in shapes)
    band = Band.resolved_by(coarse, 3, padding=0.25)
    axes = (LatentAxis(4, 6, periodic),) * len(coarse.shape)
    sizes = BlockSizes(Field(coarse.domain, 4), axes, axes, band, band.coarsest)
    network = IaeNetwork(sizes, 1, band, blocks=1, skips=skips, key=KEY)

    def output(mesh):
        phases = 2 * np.pi * mesh.coordinates.sum(0)
        values = jnp.stack([np.cos(phases + shift) for shift in range(4)])
        return eqx.filter_jit(network)(Sampled(values, mesh)).values[0]

    stride = slice(None, None, (fine.shape[0] - 1) // (coarse.shape[0] - 1))
    expected = output(fine)[(stride,) * len(fine.shape)]
    variation = np.linalg.norm(expected - expected.mean())
    assert np.linalg.norm(output(coarse) - expected) < 0.01 * variation


@pytest.mark.slow
def test_the_autoencoders_learn_a_map_that_is_no_convolution():
    """A mirror image: each output depends on a point far away, and on no fixed offset."""
    k = np.arange(1, 6)[:, None]
    waves = np.concatenate([np.cos(k * circle(24)), np.sin(k * circle(24))])
    inputs = np.random.default_rng(0).standard_normal((200, 10)) @ waves

    def error(paths):
        spec = {
            "input": CIRCLE,
            "encoder": {"kind": "lift", "width": 4},
            "approximator": {"kind": "iae", "blocks": 1, "nodes": 12, "modes": 1, "paths": paths},
            "decoder": "affine",
            "training": {"epochs": 25, "calibration": 0},
        }
        return banach.train(spec, data=(inputs, inputs[:, ::-1]), quiet=True).evaluate().relative_l2

    assert error("both") < 0.05
    assert error("neither") > 0.5
