"""HJ-Net with an exact flow, against shooting with SciPy and the Hopf–Lax formula."""

from dataclasses import replace
from functools import cache

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from banach import Grid, Sampled
from banach.geometry import PointSet
from banach.spaces import Axis, Domain
from banach_plugins.hamilton_jacobi import quick_numpy
from banach_plugins.hamilton_jacobi.decoders.cascade import cascade
from hj_cases import Waves, by_hopf_lax, by_shooting, flow, grid, spec, untrained

pytestmark = pytest.mark.usefixtures("float64")

RK4 = {"kind": "exact-flow", "solver": "rk4"}
PLACES = {1: [[0, 1, 4]], 2: [[0, 1, 4], [0, 2, 5]]}


@cache
def pendulum_truth(dimension):
    points = np.random.default_rng(0).uniform(0, 2 * np.pi, (dimension, 200))
    return points, by_shooting("pendulum", Waves.standard(dimension), 0.5, points)


def decoding_error(decoder, dimension, points):
    """Of the decoder alone, given particles that SciPy moved."""
    operator = untrained(spec("pendulum", dimension, decoder=decoder))
    labels, initial = grid(points, dimension).reshape(dimension, -1), Waves.standard(dimension)
    moved = flow("pendulum", np.vstack([labels, initial.gradient(labels), initial(labels)]), 0.5)
    mesh = Grid.of(operator.spec.problem.input.domain, points)
    places, expected = pendulum_truth(dimension)
    query = PointSet.equally_weighted(mesh.domain, jnp.asarray(places))
    found = operator.decoder(Sampled(jnp.asarray(moved).reshape(-1, *mesh.shape), mesh), query)
    return np.abs(found.values[0] - expected).max()


@pytest.mark.parametrize(
    ("hamiltonian", "initial", "expected"),
    [
        ("pendulum", Waves.standard(1), [0.62566842667, 0.79076568653, -0.83891039744]),
        ("pendulum", Waves.standard(2), [1.12463941554, 0.26189390467, -0.76972933602]),
        ("advection", Waves.standard(1), [-0.03380290520, 0.35880222275, -0.42113943876]),
        ("advection", Waves.standard(2), [-0.08806510314, 0.11814442999, -0.39064500838]),
        ("p_x**2 / 2", Waves.cosine(), [1, 0.32073557501, -0.75896562424]),
    ],
)
def test_reference_values(hamiltonian, initial, expected):
    dimension = initial.wavevectors.shape[1]
    operator = untrained(spec(hamiltonian, dimension, approximator=RK4))
    found = operator(initial(grid(16, dimension)), points=np.transpose(PLACES[dimension]))
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("initial", "time", "expected"),
    [
        (Waves.cosine(), 2.0, [0.57920210495, -0.24763788100, -0.87747319589]),
        (Waves.standard(2), 2.5, [-0.15954753489, 0.08218449165, -0.64376465721]),
        # At half the amplitude, this is the instant at which the cusp forms.
        (replace(Waves.cosine(), amplitudes=np.array([0.5])), 2.0, None),
    ],
)
@pytest.mark.slow
def test_the_viscosity_solution_is_right_at_kinks(initial, time, expected):
    dimension = initial.wavevectors.shape[1]
    one_step = {"kind": "exact-flow", "solver": {"kind": "rk4", "steps": 1}}
    document = spec("free", dimension, time=time, approximator=one_step, decoder="viscosity")
    # A line right round the box crosses every kink. In one dimension it starts on one.
    line = np.outer(np.ones(dimension), grid(96, 1)[0]) * [[1], [0.37]][:dimension]
    points = np.hstack([PLACES[dimension], line])
    found = untrained(document).predict(initial(grid(16, dimension)), points=points.T)
    np.testing.assert_allclose(found, by_hopf_lax(initial, time, points), rtol=0, atol=1e-9)
    if expected:
        np.testing.assert_allclose(found[:3], expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("degree", [1, 2, 3, 4])
@pytest.mark.parametrize("dimension", [1, 2])
@pytest.mark.slow
def test_mls_has_the_order_of_its_degree(dimension, degree):
    decoder = {"kind": "mls", "degree": degree}
    coarse, fine = (decoding_error(decoder, dimension, points) for points in (64, 128))
    assert np.log2(coarse / fine) >= degree + 0.5


@pytest.mark.slow
def test_pruned_mls_has_the_order_of_its_degree():
    decoder = {"kind": "pruned-mls", "degree": 3}
    coarse, fine = (decoding_error(decoder, 1, points) for points in (32, 256))
    assert np.log2(coarse / fine) / 3 >= 3.5


@pytest.mark.slow
def test_hermite_rows_gain_accuracy():
    assert decoding_error({"kind": "mls", "hermite": True}, 2, 128) < 5e-10


@pytest.mark.slow
def test_three_dimensions():
    assert decoding_error("viscosity", 3, 24) < 1e-5


@pytest.mark.slow
def test_the_defaults_on_smooth_data():
    points, expected = pendulum_truth(2)
    operator = untrained(spec("p_x**2 / 2 + p_y**2 / 2 - cos(x) - cos(y)", 2))
    found = operator.predict(Waves.standard(2)(grid(128, 2)), points=points.T)
    assert np.abs(found - expected).max() <= 5e-8


@pytest.mark.slow
def test_the_cascade_is_taken_only_within_its_tolerance():
    decoder = {"kind": "viscosity", "tolerance": 1e-7}
    operator = untrained(spec("free", points=64, time=1, approximator=RK4, decoder=decoder))
    x = grid(150, 1)
    # Smooth, then near to a caustic, then past the caustic.
    initials = [Waves(np.array([a]), np.ones((1, 1)), np.zeros(1)) for a in (0.2, 0.9, 1.5)]
    for initial in initials:
        expected = by_hopf_lax(initial, 1, x[:, 1::4])
        np.testing.assert_allclose(operator(initial(x))[1::4], expected, rtol=0, atol=1e-7)


@pytest.mark.parametrize("dimension", [2, 3])
@pytest.mark.slow
def test_the_cascade_fills_an_uneven_grid_within_its_estimate(dimension):
    labels, initial = grid(24, dimension).reshape(dimension, -1), Waves.standard(dimension)
    moved = flow("advection", np.vstack([labels, initial.gradient(labels), initial(labels)]), 0.5)
    domain = Domain(tuple(Axis(name, 0, 2 * np.pi, True, "left") for name in "xyz"[:dimension]))
    particles = Sampled(jnp.asarray(moved).reshape(-1, *[24] * dimension), Grid.of(domain, 24))
    query = Grid(domain, (3, 7, 5)[:dimension], ((0.0, 0.13, 0.99), None, None)[:dimension])
    found = eqx.filter_jit(cascade)(particles, query, 8)
    error = np.abs(found.values - by_shooting("advection", initial, 0.5, query.coordinates)).max()
    assert error < found.error < 1e-4


def test_the_quick_sine_and_cosine_and_their_derivatives():
    angles = jnp.linspace(-40, 40, 1001)
    for quick, exact in ((quick_numpy.sin, jnp.sin), (quick_numpy.cos, jnp.cos)):
        found, expected = (jax.jit(jax.vmap(jax.value_and_grad(f)))(angles) for f in (quick, exact))
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-14)


@pytest.mark.slow
def test_another_box_and_grid_in_single_precision():
    """On [1, 3) with cell centres, v(x, t) = u(π(x − 1), π²t) for the free particle."""
    space = {"domain": {"x": [1, 3]}, "periodic": True, "grid": "cells"}
    document = spec("free", time=0.5 / np.pi**2, approximator=RK4, input=space, hardware={})
    angles = grid(41, 1) + np.pi / 41
    found = untrained(document).predict(Waves.standard(1)(angles))
    assert found.dtype == np.float32
    expected = by_shooting("free", Waves.standard(1), 0.5, angles)
    np.testing.assert_allclose(found, expected, rtol=0, atol=5e-6)


@pytest.mark.slow
def test_noise_is_filtered_and_not_amplified():
    points, expected = pendulum_truth(1)
    noise = 1e-2 * np.random.default_rng(0).standard_normal((20, 128))
    operator = untrained(spec("pendulum", approximator=RK4))
    found = operator.predict(Waves.standard(1)(grid(128, 1)) + noise, points=points.T)
    assert np.abs(found - expected).max() < 1e-2


@pytest.mark.parametrize(("decoder", "time"), [("mls", 0.5), ("viscosity", 2.0)])
@pytest.mark.slow
def test_derivatives_in_the_input_and_the_points(decoder, time):
    operator = untrained(spec("free", time=time, approximator=RK4, decoder=decoder))
    x, place = grid(32, 1), np.array([[1.0]])
    derivatives = eqx.filter_jit(jax.grad(lambda u, at: operator(u, points=at)[0], (0, 1)))
    by_input, by_place = derivatives(jnp.cos(x[0]), jnp.asarray(place))

    def truth(bump=0.0, shift=0.0):
        initial = Waves(np.array([1, bump]), np.array([[1], [3]]), np.zeros(2))
        return by_hopf_lax(initial, time, place + shift)[0]

    slope = (truth(bump=1e-5) - truth(bump=-1e-5)) / 2e-5
    assert by_input @ np.cos(3 * x[0]) == pytest.approx(slope, abs=1e-5)
    assert by_place[0, 0] == pytest.approx(
        (truth(shift=1e-5) - truth(shift=-1e-5)) / 2e-5, abs=1e-5
    )
