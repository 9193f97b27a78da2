import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from banach import Field, Sampled
from banach.nn import only_real_numbers
from banach_plugins.stages.fno.modules import FourierLayer, FourierNetwork
from banach_plugins.stages.fno.transform import Band
from banach_plugins.stages.pointwise.modules import Lifting
from support import grid, relative

pytestmark = pytest.mark.usefixtures("float64")


@pytest.mark.parametrize("shape", [(16,), (17,), (12, 12), (11, 13), (8, 7, 5)], ids=str)
def test_the_layer_equals_its_definition_by_fft(shape):
    mesh, axes = grid(*shape, periodic=True), range(1, len(shape) + 1)
    band = Band.resolved_by(mesh, 2, padding=0)
    layer = FourierLayer(band, 3, 2, key=jax.random.key(0))
    values = np.random.default_rng(0).standard_normal((3, *shape))

    kept = np.ix_(*[np.arange(-2, 3)] * (len(shape) - 1), np.arange(3))
    real, imaginary = np.split(np.asarray(layer.spectral), 2, axis=-1)
    weights = real + 1j * imaginary
    coefficients = np.fft.rfftn(values, axes=axes)[:, *kept]
    spectrum = np.zeros((2, *shape[:-1], shape[-1] // 2 + 1), complex)
    mixed = np.einsum("ik,kio->ok", coefficients.reshape(3, -1), weights)
    spectrum[:, *kept] = mixed.reshape(2, *coefficients.shape[1:])
    expected = np.fft.irfftn(spectrum, shape, axes) + layer.local(values)

    assert relative(eqx.filter_jit(layer)(values, mesh), expected) < 1e-12


def test_padding_is_the_transform_of_the_function_extended_by_zeros():
    mesh = grid(16, placement="left")
    values = np.random.default_rng(0).standard_normal((1, 16))
    real, imaginary = np.asarray(Band.resolved_by(mesh, 4, padding=0.25).analyse(values, mesh)[0])
    assert relative(real + 1j * imaginary, np.fft.rfft(values[0], 20, norm="forward")[:5]) < 1e-12


def test_a_grid_with_fewer_frequencies_than_modes_gives_the_fine_grids_result():
    fine, coarse = grid(72, periodic=True), grid(12, periodic=True)
    band = Band.resolved_by(fine, 16, padding=0)
    network = FourierNetwork(band, (1, 4, 1), key=jax.random.key(0))
    low, high = (
        network(Sampled(jnp.sin(2 * jnp.pi * mesh.coordinates), mesh)) for mesh in (coarse, fine)
    )
    assert relative(low.values[:, ::11], high.values[:, ::12]) < 1e-4


@pytest.mark.parametrize("shape", [(5, 4), (12, 9)], ids=["refined", "as given"])
def test_the_short_cut_through_the_lifting_changes_nothing(shape):
    mesh, keys = grid(12, 9), jax.random.split(jax.random.key(0))
    network = FourierNetwork(Band.resolved_by(mesh, 3, 0.25), (6, 6, 2), key=keys[0])
    lifting = Lifting(2, Field(mesh.domain, 6), (0, 1), key=keys[1])
    function = Sampled(jax.random.normal(keys[0], (2, *shape)), grid(*shape))
    assert (
        relative(network.after(lifting, function).values, network(lifting(function)).values) < 1e-12
    )


@pytest.mark.parametrize(
    ("points", "options", "modes"),
    [
        ((200,), {"periodic": True}, 70),
        ((5, 201), {"periodic": True, "placement": "nodes"}, 70),
        ((160,), {"placement": "cells"}, 70),
        ((600,), {}, 300),
        ((603,), {"placement": "cells"}, 300),
    ],
    ids=["periodic", "repeated end", "padded", "no whole period", "no whole period, cells"],
)
def test_many_modes_go_by_fft_and_give_the_matrices_numbers(points, options, modes):
    mesh = grid(*points, **options)
    layer = FourierLayer(Band.resolved_by(mesh, modes, 0.25), 2, 2, key=jax.random.key(0))
    values = jax.random.normal(jax.random.key(1), (2, *points))

    def traced():
        function = jax.value_and_grad(lambda values: jnp.sum(jnp.sin(layer(values, mesh))))
        return str(jax.make_jaxpr(function)(values)), jax.jit(function)(values)

    program, (total, gradient) = traced()
    with only_real_numbers(True):
        by_matrices, (expected, expected_gradient) = traced()
    assert "fft" in program
    assert "fft" not in by_matrices
    assert relative(total, expected) < 1e-9
    assert relative(gradient, expected_gradient) < 1e-9


def test_factorised_weights_equal_the_whole_matrices_that_they_stand_for():
    mesh = grid(6, 7, 5)
    band = Band.resolved_by(mesh, 2, padding=0.25)
    factorised = FourierLayer(band, 3, 2, rank=4, key=jax.random.key(0))
    weights = factorised.spectral
    by_axis = (np.asarray(real) + 1j * np.asarray(imaginary) for real, imaginary in weights.by_axis)
    matrices = np.einsum("ri,or,rx,ry,rz->xyzio", weights.narrow, weights.widen, *by_axis)
    parts = np.concatenate([matrices.real, matrices.imag], -1).reshape(band.size, 3, 4)
    whole = eqx.tree_at(lambda layer: layer.spectral, factorised, jnp.asarray(parts))
    values = jax.random.normal(jax.random.key(1), (3, *mesh.shape))
    assert relative(factorised(values, mesh), whole(values, mesh)) < 1e-12
