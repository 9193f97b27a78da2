"""Stretched grids, and point sets whose weights differ."""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import banach
from banach import Normaliser, PointSet, Sampled
from banach.data import Functions
from banach.geometry import Sampling
from banach.model.building import build
from banach_plugins.stages.bases.modules import TensorBasis
from banach_plugins.stages.born.modules import Green
from banach_plugins.stages.born.waves import Waves
from banach_plugins.stages.iae.positions import in_space
from banach_plugins.stages.pca.modules import PcaBasis
from support import grid, relative

pytestmark = pytest.mark.usefixtures("float64")
FILES = {"kind": "files", "input": {"file": "a.npy"}, "output": {"file": "u.npy"}}
LIFT = {"kind": "lift", "width": 3}


def stretched(*shape, power=2):
    """A grid on the unit box whose points crowd towards x = 0."""
    fractions = tuple(np.linspace(0, 1, shape[0]) ** power)
    return replace(grid(*shape), stretched=(fractions,) + (None,) * (len(shape) - 1))


def operator_for(inputs, outputs, encoder, approximator, decoder):
    """An operator with random arrays, in which no stage is zero or constant."""
    spec = {
        "input": {"domain": {name: [0, 1] for name in inputs.domain.names}},
        "encoder": encoder,
        "approximator": approximator,
        "decoder": decoder,
        "data": FILES,
    }
    shapes = eqx.filter_eval_shape(build, banach.load_spec(spec), Sampling(9, inputs, outputs))
    rng = np.random.default_rng(0)
    return jax.tree.map(lambda leaf: jnp.asarray(rng.uniform(0.1, 0.5, leaf.shape)), shapes)


@pytest.mark.parametrize(
    "decoder",
    ["pca", "trunk", "nomad", "integral", "fourier", "legendre", "interpolation", "project"],
)
def test_a_decoder_gives_one_function_on_a_stretched_grid_and_at_its_points(decoder):
    trained, query = stretched(9, 5), stretched(6, 4, power=3)
    stages = (LIFT, "fno") if decoder == "project" else ("sensors", "mlp")
    operator = operator_for(trained, trained, *stages, decoder)
    rng = np.random.default_rng(1)
    if decoder == "project":
        latent = Sampled(jnp.asarray(rng.standard_normal((3, 9, 5))), trained)
    else:
        latent = jnp.asarray(
            rng.standard_normal(len(operator.approximator.network.layers[-1].bias))
        )
    points = PointSet.equally_weighted(query.domain, query.coordinates.reshape(2, -1))

    on_grid, at_points = eqx.filter_jit(
        lambda module: [module(latent, mesh).values.ravel() for mesh in (query, points)]
    )(operator.decoder)
    assert np.linalg.norm(on_grid - at_points) < 1e-9 * np.std(at_points)


@pytest.mark.parametrize("points", [40, 6], ids=["as given", "too few"])
def test_legendre_coefficients_on_a_stretched_grid_are_the_true_ones(points):
    mesh = stretched(points)
    x = 2 * mesh.coordinates - 1
    basis = TensorBasis(Normaliser.identity(1), "legendre", 8)
    found = basis.coefficients(Sampled(jnp.asarray(2 + (3 * x**2 - 1) / 2), mesh))
    assert relative(found, [2, 0, 5**-0.5, 0, 0, 0, 0, 0]) < 1e-10


@pytest.mark.parametrize(
    "approximator", ["fno", "ffno", "born", "iae", "transformer", "unet", "resnet"]
)
@pytest.mark.parametrize("inputs", [stretched(12), grid(12)], ids=["both", "only the output"])
def test_a_network_works_on_the_stretched_grid(approximator, inputs):
    outputs = stretched(12)
    operator = operator_for(inputs, outputs, LIFT, approximator, "project")
    function = Sampled(jnp.zeros((1, 12)), inputs)
    latent = eqx.filter_eval_shape(operator.approximator.after, operator.encoder, function)
    assert latent.mesh == outputs


def test_sensors_read_a_boundary_layer_where_the_grid_resolves_it():
    mesh = stretched(33, power=4)
    encoder = operator_for(mesh, mesh, {"kind": "sensors", "points": 17}, "mlp", "pca").encoder
    layer = np.exp(-mesh.coordinates / 1e-3)
    found = encoder.with_(normaliser=Normaliser.identity(1))(Sampled(jnp.asarray(layer), mesh))
    assert relative(found, layer[0, ::2]) < 1e-12


def test_an_untrained_born_layer_inverts_the_true_laplacian():
    mesh = stretched(200)
    green = Green(Waves.resolved_by(mesh, 4, zero_walls=True), 1, 1, key=jax.random.key(0))
    source_alone = jnp.array([[0.0], [1]]), jnp.zeros(2)
    green = eqx.tree_at(lambda g: (g.terms.weight, g.terms.bias), green, source_alone)
    source = np.sin(3 * np.pi * mesh.coordinates)
    assert relative(green(jnp.asarray(source), mesh)[-1:], source / 9) < 1e-3


def test_iae_net_integrates_over_the_true_positions():
    (axis,) = in_space(stretched(200))
    assert float(axis.weights @ axis.fractions**2) == pytest.approx(1 / 3, rel=1e-3)


def test_principal_components_do_not_depend_on_where_points_crowd():
    """With equal weights, the crowded end would count for more than its length."""
    nodes, weights = np.polynomial.legendre.leggauss(40)
    t = (nodes + 1) / 2
    mesh = PointSet(grid(2).domain, t[None] ** 3, 1.5 * t**2 * weights, is_fixed=True)
    waves = 2**0.5 * np.cos(np.pi * np.array([[1], [2]]) * mesh.coordinates)
    amplitudes = np.array([[2, 0], [-2, 0], [0, 1], [0, -1]])
    functions = Functions((amplitudes @ waves)[:, None], mesh)

    basis = PcaBasis.empty(2, 1, mesh).fit(functions)
    assert relative(abs(basis.components.value[:, 0]), abs(waves)) < 1e-9
    coefficients = basis.coefficients(Sampled(jnp.asarray(waves[:1] + 3 * waves[1:]), mesh))
    assert relative(abs(coefficients), np.array([1, 3]) / 2**0.5) < 1e-9
