import numpy as np
import pytest
from scipy.integrate import solve_ivp

from banach import load_spec
from banach_plugins.sources.burgers.solver import draw_initial, sample_series, solve
from support import grid, relative


@pytest.mark.parametrize("viscosity", [0.1, 0.003])
def test_an_exact_solution_is_reproduced(viscosity):
    def exact(x, t):
        decay = np.exp(-4 * np.pi**2 * viscosity * t)
        cos, sin = decay * np.cos(2 * np.pi * x), decay * np.sin(2 * np.pi * x)
        return 4 * np.pi * viscosity * sin / (1.2 + cos)

    series = 2 * np.fft.rfft(exact(np.arange(512) / 512, 0), norm="forward")
    mesh = grid(37, periodic=True, placement="cells")
    assert relative(solve(series, viscosity, 0.4, mesh), exact(mesh.coordinates[0], 0.4)) < 1e-11


@pytest.mark.parametrize(
    ("viscosity", "points", "time", "tolerance"),
    [(1e-2, 512, 0.3, 1e-6), (1e-3, 2048, 0.5, 1e-6)],
)
def test_a_spectral_solver_agrees(viscosity, points, time, tolerance):
    initial = draw_initial(np.random.default_rng(1))[:40]
    mesh, slope = grid(points, periodic=True), 2j * np.pi * np.arange(points // 2 + 1)

    def rate(_, spectrum):
        flux = np.fft.rfft(np.fft.irfft(spectrum) ** 2 / 2)
        return viscosity * slope**2 * spectrum - slope * flux

    start = np.fft.rfft(sample_series(initial, mesh))
    end = solve_ivp(rate, (0, time), start, t_eval=[time], rtol=1e-8, atol=1e-8).y[:, 0]
    assert relative(solve(initial, viscosity, time, mesh), np.fft.irfft(end)) < tolerance


def test_the_least_viscosity_is_near_the_inviscid_solution():
    """Lax's formula: u = (x − y) / t, where y minimises U(y) + (x − y)² / 2t."""
    initial, mesh = draw_initial(np.random.default_rng(2)), grid(200, periodic=True)
    y = np.arange(-8192, 2 * 8192) / 8192
    potential = np.cumsum(np.tile(sample_series(initial, grid(8192, periodic=True)), 3)) / 8192
    x = mesh.coordinates[0]
    inviscid = x - y[np.argmin(potential + (x[:, None] - y) ** 2 / 2, axis=1)]
    gaps = [np.median(abs(solve(initial, nu, 1, mesh) - inviscid)) for nu in (1e-3, 1e-4)]
    assert gaps[1] < min(1e-3, gaps[0] / 4)


def test_every_resolution_samples_the_same_functions_and_none_is_a_training_function():
    spec = load_spec("burgers", ["data.samples=4", "data.test_samples=4", "data.resolution=32"])
    coarse, fine = (spec.data.test_pairs(spec.problem, (n,)) for n in (32, 96))
    np.testing.assert_allclose(fine.inputs.values[..., ::3], coarse.inputs.values, atol=1e-12)
    np.testing.assert_allclose(fine.outputs.values[..., ::3], coarse.outputs.values, atol=1e-12)
    training = spec.data.training_pairs(spec.problem)
    assert not np.isin(coarse.fingerprints, training.fingerprints).any()


def test_the_cache_is_keyed_by_the_recipe_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("BANACH_CACHE", str(tmp_path))

    def outputs(*overrides):
        spec = load_spec("burgers", ["data.samples=2", *overrides])
        return spec.data.training_pairs(spec.problem).outputs.values

    first = outputs()
    (cached,) = tmp_path.iterdir()
    written = cached.stat().st_mtime_ns
    assert np.array_equal(outputs(), first)
    assert cached.stat().st_mtime_ns == written
    assert not np.allclose(outputs("data.viscosity=0.2"), first)
    cached.write_bytes(cached.read_bytes()[:100])
    assert np.array_equal(outputs(), first)
