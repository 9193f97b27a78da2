"""The guards bound the largest error, at all times, in any units."""

from functools import cache

import equinox as eqx
import jax.numpy as jnp
import numpy as np
import pytest

from banach import Grid, RefusalError, Sampled, SpecError, load_spec, raising_refusals
from banach.spaces import Axis, Domain
from banach_plugins.hamilton_jacobi import Equation
from banach_plugins.hamilton_jacobi.analysis.aliasing import is_always_resolved, unseen_energy
from banach_plugins.hamilton_jacobi.analysis.convexity import is_convex
from banach_plugins.hamilton_jacobi.flows.guards import checked
from banach_plugins.hamilton_jacobi.solvers.settings import Adaptive, Rk4, Symplectic
from hj_cases import Waves, by_hopf_lax, flow, grid, spec, untrained

pytestmark = pytest.mark.usefixtures("float64")

ONE_STEP = {"kind": "exact-flow", "solver": {"kind": "rk4", "steps": 1}}


def box(dimension, length=2 * np.pi):
    axes = (Axis(name, 0, length, periodic=True, placement="left") for name in "xyz"[:dimension])
    return Domain(tuple(axes))


@cache
def model(hamiltonian, points=256):
    return untrained(spec(hamiltonian, points=points, approximator=ONE_STEP, decoder="viscosity"))


def with_wells(points, depth, width, centres):
    """cos x, less wells whose widths and centres are counted in cells."""
    (x,) = grid(points, 1)
    cell = 2 * np.pi / points
    wells = [np.exp((np.cos(x - centre * cell) - 1) / (width * cell) ** 2) for centre in centres]
    return np.cos(x) - depth * sum(wells)


@pytest.mark.parametrize("points", [32, 256])
def test_denoising_never_erases_a_clean_well(points):
    encoder, mesh = model("free").encoder, Grid.of(box(1), points)
    kept = 0
    for depth in (0.1, 0.3, 2):
        for width in (0.2, 0.4, 0.8, 1.2, 2):
            for centres in ([10], [6.25, 16.25, 28.25], [6.5, 16.5, 28.5]):
                values = with_wells(points, depth, width, centres)
                try:
                    with raising_refusals():
                        particles = encoder(Sampled(jnp.asarray(values)[None], mesh))
                except RefusalError:
                    assert width < 1.2
                    continue
                kept += 1
                carried = particles.values[-1, :: 256 // points]
                assert np.abs(carried - values).max() < (0.01 if points == 32 else 0.001) * np.ptp(
                    values
                )
    assert kept >= 18


def test_a_well_of_one_sample_is_refused_as_unresolved():
    with pytest.raises(RefusalError, match="grid of 256 does not resolve"):
        model("free")(with_wells(256, 0.6, 0.6, [100]))


def test_a_well_that_is_too_narrow_for_the_particles_is_refused_however_small_its_mean_square():
    values = with_wells(8192, 0.1, 4, [100])
    assert np.std(values - np.cos(grid(8192, 1)[0])) < 0.01 * np.std(values)
    with pytest.raises(RefusalError, match="above wavenumber 127"):
        model("free")(values)


def test_waves_of_a_few_particles_are_refused_though_the_sheet_stays_smooth():
    (x,) = grid(256, 1)
    found = model("p_x")(np.cos(20 * x))
    np.testing.assert_allclose(found, np.cos(20 * (x - 0.5)), rtol=0, atol=1e-5)
    with pytest.raises(RefusalError, match="too far apart"):
        model("p_x")(np.cos(90 * x))


@pytest.mark.slow
def test_a_shock_that_has_uncrossed_by_the_end_is_refused():
    """With y as a clock, the x-part runs forward and then back to where it began."""
    equation = Equation(box(2), "p_y + cos(y) * p_x**2 / 2", 2 * np.pi)
    labels = Grid.of(equation.domain, 16)
    x, y = labels.coordinates

    def guarded(amplitude):
        start = np.stack([x, y, -amplitude * np.sin(x), 0 * x, amplitude * np.cos(x)])
        end = start.copy()
        end[1] += 2 * np.pi
        with raising_refusals():
            ends = (Sampled(jnp.asarray(state), labels) for state in (start, end))
            np.testing.assert_array_equal(checked(equation, *ends).values, end)

    # Characteristics cross if the amplitude times the integral of cos y, at most 2, reaches 1.
    guarded(0.45)
    with pytest.raises(RefusalError, match="crossed or parted abruptly on the way"):
        guarded(0.52)


@pytest.mark.parametrize(
    ("hamiltonian", "reach", "convex"),
    [
        ("(p_x**2 - (1e-9 * p_y)**2) / 2", [1, 1e9], False),
        ("p_x**2 + 1e12 * p_y**2 + 2.01e6 * p_x * p_y", [1, 1e-6], False),
        ("p_x**2 + 1e12 * p_y**2 + 1.99e6 * p_x * p_y", [1, 1e-6], True),
        ("sqrt(1 + p_x**2 + (1e8 * p_y)**2)", [1, 1e-8], True),
        ("p_y**2 - cos(1e-7 * p_x)", [3e7, 1], False),
        ("p_x**2 - exp(-((p_x - 0.3) / 1e-3)**2) / 10", [1, 1], False),
        ("p_x**2 + p_y**2 * (0.98 + cos(x))", [1, 1], False),
    ],
)
def test_convexity_is_judged_on_each_axis_own_scale(hamiltonian, reach, convex):
    equation = Equation(box(2), hamiltonian, 1.0)
    assert eqx.filter_jit(is_convex)(equation, jnp.array(reach, float)) == convex


@pytest.mark.parametrize(
    ("potential", "depth"),
    [
        ("cos(64 * x)", 2),
        ("cos(128 * (x - y))", 2),
        ("cos(x) + 0.3 / (1 + 1e10 * sin(y / 2 - 1)**2)", 0.3),
        ("cos(3 * x + y) + exp(1e7 * (cos(x - 1.1) + cos(y - 2.3) - 2))", 1),
        ("exp(-((x - 3.01) / 0.001)**2)", 1),
    ],
)
def test_what_falls_between_the_particles_is_measured(potential, depth):
    equation = Equation(box(2), f"p_x**2 + p_y**2 + {potential}", 1.0)
    gap = eqx.filter_jit(unseen_energy)(equation, Grid.of(box(2), 64), jnp.zeros((2, 1)))
    assert 0.5 * depth < gap < 1.1 * depth


@pytest.mark.slow
def test_an_aliased_hamiltonian_is_refused_unless_it_is_too_weak_to_matter():
    assert is_always_resolved(Equation(box(1), "p_x**2 - cos(x)", 1.0), Grid.of(box(1), 12))
    x = grid(64, 1)
    with pytest.raises(RefusalError, match="do not resolve the Hamiltonian"):
        model("p_x**2 / 2 - cos(64 * x)", 64)(np.zeros(64))
    found = model("p_x**2 / 2 - 1e-10 * cos(64 * x)", 64)(np.cos(x[0]))
    expected = by_hopf_lax(Waves.cosine(), 0.5, x[:, ::8])
    np.testing.assert_allclose(found[::8], expected, rtol=0, atol=1e-7)


@pytest.mark.slow
def test_a_narrow_well_in_the_momentum_is_refused():
    hamiltonian = "p_x**2 / 2 - exp(-((p_x - 0.33) / 1e-3)**2) / 10"
    with pytest.raises(RefusalError, match="between the momenta"):
        model(hamiltonian, 64)(np.cos(grid(64, 1)[0]))


@pytest.mark.parametrize("solver", [Adaptive(), Rk4(), Symplectic()], ids=lambda s: s.kind)
def test_solvers_are_as_accurate_in_other_units(solver):
    length, value, duration = 1e-9, 1e-14, 1e-12
    momentum = value / length
    hamiltonian = f"{value / duration} * ((p_x / {momentum})**2 / 2 - cos(x / {length}))"
    equation = Equation(box(1, 2 * np.pi * length), hamiltonian, 10 * duration)
    start, units = np.array([[1, 2], [0.5, 0], [0, 1]]), np.array([[length], [momentum], [value]])
    found = solver.advance(equation, jnp.asarray(start * units)) / units
    np.testing.assert_allclose(found, flow("pendulum", start, 10), rtol=0, atol=1e-8)


def test_a_constant_in_the_hamiltonian_does_not_hide_drift():
    equation = Equation(box(1), "p_x**2 / 2 - cos(x) + 1e6", 2.0)
    with pytest.raises(RefusalError, match="energy"), raising_refusals():
        Rk4(steps=2).advance(equation, jnp.array([1, 0.5, 0]))


@pytest.mark.parametrize("hamiltonian", ["1e-9 * (p_x**2 + x)", "1e6 + x", "(1e-9 * p_x)**2 * x"])
def test_a_hamiltonian_that_is_not_periodic_is_rejected_in_any_units(hamiltonian):
    with pytest.raises(SpecError, match="period"):
        load_spec(spec(hamiltonian))


@pytest.mark.slow
def test_queries_on_a_stretched_grid_are_answered_where_they_are():
    fractions = np.linspace(0.1, 0.9, 7) ** 2
    query = Grid(box(1), (7,), (tuple(fractions),))
    values = Sampled(jnp.cos(grid(256, 1)), Grid.of(box(1), 256))
    found = model("p_x").operator(values, query).values[0]
    np.testing.assert_allclose(found, np.cos(2 * np.pi * fractions - 0.5), rtol=0, atol=1e-10)
