import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import ndimage

import banach
from banach import Field, Sampled
from banach.geometry import PointSet
from banach.spaces import Axis, Domain
from banach_plugins.stages.bases.modules import TensorBasis
from banach_plugins.stages.convolutional.modules import Convolution, UNetwork
from banach_plugins.stages.fno.factorised import FactorisedNetwork
from banach_plugins.stages.fno.transform import Band
from banach_plugins.stages.transformer.modules import AttentionLayer
from support import circle, grid, heat_pairs, relative, write_problem

KEY = jax.random.key(0)
RNG = np.random.default_rng(0)


@pytest.mark.parametrize("attention", ["galerkin", "fourier"])
def test_linear_attention_equals_the_full_attention_matrix(float64, attention):
    layer = AttentionLayer(
        Field(grid(9).domain, 4), heads=1, galerkin=attention == "galerkin", key=KEY
    )
    values, positions, weights = RNG.standard_normal((4, 9)), RNG.random((1, 9)), RNG.random(9)
    parts = np.split(np.asarray(layer.projections(values)), 3)
    for index in (1, 2) if attention == "galerkin" else (0, 1):
        parts[index] = (parts[index] - parts[index].mean(0)) / np.sqrt(parts[index].var(0) + 1e-5)
    query, key, value = (np.vstack([positions, part]).T for part in parts)
    attended = values + layer.output(((query @ key.T * weights) @ value).T / 5)
    expected = attended + layer.feed_forward(attended)
    assert relative(layer(values, positions, weights), expected) < 1e-12


def test_the_factorised_transform_equals_its_definition_by_fft(float64):
    mesh, values = grid(11, 8, periodic=True), RNG.standard_normal((3, 11, 8))
    network = FactorisedNetwork(Band.resolved_by(mesh, 2, 0), 3, 1, 1, key=KEY)
    real, imaginary = np.split(np.asarray(network.spectral[0]), 2, axis=-1)
    weights = real + 1j * imaginary
    mixed = np.einsum("iky,kio->oky", np.fft.rfft(values, axis=1)[:, :3], weights)
    found = eqx.filter_jit(network.convolved_along)(0, values, mesh)
    assert relative(found, np.fft.irfft(mixed, 11, axis=1)) < 1e-12


@pytest.mark.parametrize(("periodic", "mode"), [(True, "wrap"), (False, "constant")])
def test_a_convolution_equals_scipys(periodic, mode):
    convolution = Convolution(grid(5, 6, periodic=periodic).domain, 1, 1, key=KEY)
    values, stencil = RNG.standard_normal((5, 6)), convolution.mix.weight.reshape(3, 3).T
    expected = ndimage.correlate(values, stencil, mode=mode) + convolution.mix.bias
    assert relative(convolution(values[None])[0], expected) < 1e-6


def test_a_unet_gives_the_same_answer_for_a_finer_input():
    own, finer = grid(21), grid(77)
    network = eqx.filter_jit(UNetwork(own, 1, 1, 2, key=KEY))
    expected, found = (network(Sampled(jnp.sin(3 * m.coordinates), m)) for m in (own, finer))
    assert relative(found.values, expected.values) < 1e-5


@pytest.mark.parametrize("family", ["fourier", "legendre", "interpolation"])
def test_a_basis_reproduces_its_span_anywhere(float64, family):
    domain = Domain((Axis("x", 0, 1, family != "legendre", "left"), Axis("y", -1, 2)))

    def function(x, y):
        along_x = x**4 if family == "legendre" else np.sin(4 * np.pi * x + 1)
        return along_x * (np.cos(np.pi * (y + 1)) if family == "fourier" else y**3 - 1)

    basis = TensorBasis(banach.Normaliser.identity(1), family, 5)
    mesh = banach.Grid(domain, (13, 10))
    coefficients = basis.coefficients(Sampled(function(*mesh.coordinates)[None], mesh))
    for query in (
        banach.Grid(domain, (7, 4)),
        PointSet.equally_weighted(domain, RNG.random((2, 9))),
    ):
        found = basis.function(coefficients, query).values[0]
        assert relative(found, function(*query.coordinates)) < 1e-11


@pytest.mark.slow
@pytest.mark.parametrize("decoder", ["trunk", "nomad", "integral"])
def test_a_learned_decoder_learns_heat_flow_and_answers_between_points(tmp_path, decoder):
    spec = write_problem(
        tmp_path,
        *heat_pairs(200, circle(16)),
        encoder={"kind": "fourier", "terms": 7},
        approximator={"kind": "mlp", "width": 32, "layers": 1},
        decoder={"kind": decoder, "width": 16}
        | ({"nodes": 16} if decoder == "integral" else {"layers": 1}),
        training={"optimizer": "adamw", "learning_rate": 0.01, "epochs": 120, "batch_size": 20},
    )
    points = np.array([0.1, 2.0, 5.5])
    found = banach.train(spec, tmp_path / "m").predict(
        heat_pairs(9, circle(40), 1)[0], points=points
    )
    assert relative(found, heat_pairs(9, points, 1)[1]) < 0.15
