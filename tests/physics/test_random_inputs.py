"""The measures of the source `equation`, and the sets that it draws."""

import numpy as np
import pytest
from equation_problems import G_OF_X, problem_of

from banach import BanachError, load_spec
from banach.spaces import Axis, Domain
from banach_plugins.measures.processes import GaussianProcess, GaussianSeries
from banach_plugins.sources.burgers.settings import Burgers

DRAWS = 3000


def draws(measure, axes, *positions):
    rng, domain = np.random.default_rng(0), Domain(axes)
    return np.stack([measure.draw(rng, domain)(positions) for _ in range(DRAWS)])


@pytest.mark.parametrize(
    ("smoothness", "kernel"),
    [
        (None, lambda r: np.exp(-(r**2) / 2)),
        (1.5, lambda r: (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r)),
    ],
)
def test_a_process_has_its_kernel(smoothness, kernel):
    x = np.array([2.0, 2.3, 3.0, 5.0])
    values = draws(GaussianProcess(length=0.6, smoothness=smoothness), (Axis("x", 2, 5),), x)
    expected = kernel(abs(np.subtract.outer(x, x)) / 0.6)
    np.testing.assert_allclose(values.T @ values / DRAWS, expected, atol=0.07)


def test_a_process_wraps_round_only_its_periodic_axes():
    ends = np.array([0.0, 1.0])
    values = draws(GaussianProcess(), (Axis("x", periodic=True), Axis("y")), ends, ends)
    np.testing.assert_allclose(values[:, 0], values[:, 1], atol=1e-10)
    np.testing.assert_allclose(np.cov(values[:, 0].T), np.eye(2), atol=0.07)


def test_the_series_has_the_burgers_benchmarks_coefficients():
    measure = GaussianSeries(shift=25, power=4, formula="625*g")
    values = draws(measure, (Axis("x", periodic=True),), np.arange(32) / 32)
    cosines = 2 * np.fft.rfft(values).real[:, :4] / 32
    expected = 2**0.5 * 625 / (4 * np.pi**2 * np.arange(4) ** 2 + 25) ** 2 * [0, 1, 1, 1]
    np.testing.assert_allclose(cosines.std(axis=0), expected, rtol=0.05, atol=1e-5)


def heat(conditions=(), equation="u_t = 0.01*u_xx", **data):
    conditions = {"t_min": "u = g", "x_min": "u = 0", "x_max": "u = 2 + t"} | dict(conditions)
    return problem_of(equation, conditions, "tx", given=G_OF_X, unsolved=5, **data)


def test_formulas_and_thresholds():
    def inputs(**measure):
        walls = {"t_min": "u = 2*x"}
        problem = heat(walls, "u_t = g*u_xx", inputs={"g": measure}, resolution=257)
        return problem.source.unsolved_inputs(problem).values

    speeds = inputs(kind="gaussian-process", formula="g - g_min + 1")
    np.testing.assert_allclose(speeds.min(axis=-1), 1, atol=1e-3)
    assert set(np.unique(inputs(kind="gaussian-series", threshold=[3, 12]))) == {3, 12}
    assert inputs(kind="hypercube").std() > 0


def test_drawn_initial_states_meet_the_walls():
    problem = heat()
    values = problem.source.unsolved_inputs(problem).values[:, 0]
    np.testing.assert_allclose(values[:, [0, -1]], [[0, 2]] * 5, atol=1e-12)
    assert values[:, 8].std() > 0.3


def test_sets_are_apart_and_the_same_at_every_resolution():
    problem, fine = heat(test_samples=0), heat(test_samples=0, resolution=33)
    source = problem.source
    sets = [source.unsolved_inputs(problem), source.test_inputs(problem)]
    sets += [source.fresh_inputs(problem, 5, seed) for seed in (0, 1)]
    middles = np.concatenate([each.values[:, 0, 8] for each in sets])
    assert len(np.unique(middles)) == len(middles)
    np.testing.assert_allclose(fine.source.unsolved_inputs(fine).values[..., ::2], sets[0].values)
    assert len(source.training_pairs(problem)) == 0


def test_a_measure_is_refused_where_it_has_no_meaning():
    with pytest.raises(ValueError, match="'gaussian-process' cannot be used here"):
        Burgers(initial="gaussian-process")
    with pytest.raises(BanachError, match="this is a scalar"):
        problem_of("u_t = -a*u", {"t_min": "u = 1"}, "t", inputs={})
    with pytest.raises(BanachError, match="no input channel 'f'"):
        heat(inputs={"f": "gaussian-process"})


def test_a_mistake_in_an_inputs_measure_is_placed():
    with pytest.raises(BanachError) as raised:
        load_spec("physics-advection", ["data.inputs.a.lenght=0.2"])
    (error,) = raised.value.errors
    assert error.key == ("data", "inputs", "a", "lenght")
    assert "'length'" in error.hint
