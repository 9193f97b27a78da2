"""Kinks, walls, clocks and long times, by fans of characteristics, against closed forms."""

import numpy as np
import pytest

import banach
from banach import Grid, PointSet, RefusalError, SpecError
from banach.expressions import Expression
from banach.spaces import Axis, Domain
from banach_plugins.hamilton_jacobi import Equation
from banach_plugins.hamilton_jacobi.answers.differences import differenced
from banach_plugins.hamilton_jacobi.initial import Formula, Samples
from banach_plugins.hamilton_jacobi.min_plus.paths import ConvexForm
from banach_plugins.hamilton_jacobi.min_plus.refining import solve
from banach_plugins.hamilton_jacobi.solution import Solution
from hj_cases import Waves, by_hopf_lax, grid, spec, untrained
from hj_drawn import hopf_lax
from hj_estimates import attempt

pytestmark = pytest.mark.usefixtures("float64")

RING = Domain((Axis("x", 0, 2 * np.pi, True, "left"),))
ROD = Domain((Axis("x", -1, 1),))
SQUARE = Domain((Axis("x", -1, 1), Axis("y", -1, 1)))


def assert_solves(equation, initial, exact, *, within, points=33):
    """The error is under its estimate, and that is under `within`."""
    q = Grid.of(equation.domain, points).coordinates.reshape(equation.domain.dimension, -1)
    data = Formula(equation.domain, initial) if isinstance(initial, str) else initial
    found = solve(equation, data, q)
    assert np.abs(found.values - exact(*q)).max() <= found.error <= within


def folded_sine(x):
    """The solution from |sin x| for H = p²/2 at time 6."""
    return hopf_lax(lambda y: np.abs(np.sin(y)), lambda v: v**2 / 2, np.inf, 6, x)


def test_min_max_and_norm_in_expressions():
    formula = Expression("max(x, 1, -x) + min(x, 0) + norm(x, 4) + norm(x)", ["x", "t"])
    assert formula.names == {"x"}
    np.testing.assert_allclose(formula.evaluate({"x": np.array([-3, 0])}, np), [8, 5])
    for text in ("min(1)", "sin(1, 2)", "norm()"):
        with pytest.raises(banach.BanachError, match="argument"):
            Expression(text)


def test_dual_numbers_differentiate_every_function():
    text = (
        "tan(x * p_x) + sinh(p_x) / cosh(x) + tanh(t * x) * atan(p_x) + log(2 + sin(x)) * p_x**3"
        " + exp(-p_x)**x + 2**p_x + min(x, p_x) - max(cos(x), p_x) + norm(x, p_x) + 1 / sqrt(p_x)"
    )
    equation, (x, p) = Equation(ROD, text, 1), np.random.default_rng(0).uniform(0.1, 1, (2, 20))
    velocity, force, _ = ConvexForm(equation, 1).rates([x, p], 0.3)
    for rate, (dx, dp) in ((velocity, (0, 1e-6)), (-force, (1e-6, 0))):
        ahead, behind = (equation.energy([x + s * dx], [p + s * dp], np, 0.3) for s in (1, -1))
        np.testing.assert_allclose(rate, (ahead - behind) / 2e-6, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_kinked_start_for_a_convex_and_a_concave_hamiltonian(sign):
    equation = Equation(RING, f"{sign} * p_x**2 / 2", 6)
    assert_solves(equation, f"{sign} * abs(sin(x))", lambda x: sign * folded_sine(x), within=1e-4)


def test_other_units():
    domain = Domain((Axis("x", 0, 2e-6 * np.pi, True, "left"),))
    equation = Equation(domain, "1e-14 * p_x**2 / 2", 6e-3)
    initial = "1e5 * abs(sin(1e6 * x)) + 3e5"
    assert_solves(equation, initial, lambda x: 1e5 * folded_sine(1e6 * x) + 3e5, within=10)


def test_a_narrow_well_in_the_data_is_found():
    def exact(x):
        y = 2 + np.linspace(-0.01, 0.01, 2001)[:, None]
        return np.minimum(0, np.min((x - y) ** 2 / 2 - np.exp(-(((y - 2) / 0.002) ** 2)), axis=0))

    assert_solves(
        Equation(RING, "p_x**2 / 2", 1), "-exp(-((x - 2) / 0.002)**2)", exact, within=1e-4
    )


def test_a_well_beyond_the_box_reaches_into_it():
    equation, initial = Equation(ROD, "p_x**2 / 2", 1), "min(0, 4 * abs(x - 2.5) - 2)"
    assert_solves(equation, initial, lambda x: np.minimum(0, (x - 2.5) ** 2 / 2 - 2), within=1e-3)


def test_merging_fronts_from_samples_are_within_a_cell():
    def exact(x, y, time=0.3):
        gaps = np.hypot(x - 0.41, y - 0.1), np.hypot(x + 0.33, y + 0.07)
        return np.maximum(np.minimum(*gaps) - time, 0) - 0.2

    mesh = Grid.of(SQUARE, 129)
    samples = Samples(mesh, exact(*mesh.coordinates, time=0))
    equation = Equation(SQUARE, "sqrt(p_x**2 + p_y**2)", 0.3)
    assert_solves(equation, samples, exact, within=1 / 64, points=21)


def test_a_square_of_velocities_at_a_speed_that_changes_backward_in_time():
    equation = Equation(SQUARE, "-2 * t * (abs(p_x) + abs(p_y))", 0.2, start=1, backward=True)

    def exact(x, y):
        return np.hypot(*np.maximum(np.abs([x, y]) - (1 - 0.8**2), 0))

    assert_solves(equation, "norm(x, y)", exact, within=1e-4, points=12)


def test_walls_give_the_distance_to_them_beside_a_periodic_axis():
    domain = Domain((Axis("x", -1, 1), Axis("y", 0, 1, True, "left")))
    walls = (("x_min", "0"), ("x_max", "0"))
    equation = Equation(domain, "norm(p_x, p_y) - 1", 0.6, boundary=walls)
    assert_solves(equation, "0", lambda x, y: np.minimum(0.6, 1 - abs(x)), within=1e-4, points=12)


def test_a_wall_sends_in_slopes_that_the_data_do_not_have():
    equation = Equation(ROD, "p_x**2 / 2", 1, boundary=(("x_min", "-2 * t"),))

    def exact(x):
        ago = np.minimum((x + 1) / 2, 1) + 1e-300
        return np.minimum(0, -2 * (1 - ago) + (x + 1) ** 2 / (2 * ago))

    assert_solves(equation, "0", exact, within=1e-3)


def test_a_long_time_in_steps_with_inflow_from_beyond_the_box():
    """For H = (p² − x²)/2, a x²/2 stays a parabola, with a′ = 1 − a²."""
    equation = Equation(ROD, "(p_x**2 - x**2) / 2", 4)
    assert_solves(equation, "x**2", lambda x: x**2 / 2 / np.tanh(4 + np.arctanh(0.5)), within=1e-3)


@pytest.mark.slow
def test_the_pendulum_settles_on_its_separatrix():
    """By t = 12, all best paths have waited at the top, where u falls at the rate 1."""
    found = solve(Equation(RING, "p_x**2 / 2 - cos(x)", 12), Formula(RING, "0"), grid(64, 1))
    shape = 4 * (1 - np.abs(np.sin(grid(64, 1)[0] / 2)))
    assert np.abs(found.values - (shape - 12)).max() <= found.error + 1e-7 <= 1e-3


@pytest.mark.parametrize("shift", [0, 0.3, 0.5])
def test_samples_know_how_much_they_leave_unknown(shift):
    mesh, fine = Grid.of(ROD, 65), Grid.of(ROD, 2001).coordinates
    for function, most in ((lambda x: np.abs(x - shift / 32), 1 / 32), (np.cos, 1e-9)):
        samples = Samples(mesh, function(mesh.coordinates[0]))
        assert np.abs(samples.at(fine) - function(fine[0])).max() <= samples.error <= most


@pytest.mark.parametrize(
    ("hamiltonian", "message"),
    [
        ("-cos(3 * p_x)", "neither convex nor concave"),
        ("cos(3 * t) * p_x**2", "neither convex nor concave"),
        ("abs(p_x) - cos(x)", "switches abruptly"),
        ("p_x**2 / 2 + exp(-(sin(x / 2 - 1) / 1e-5)**2)", "part too fast"),
    ],
)
def test_what_fans_cannot_do_is_refused(hamiltonian, message):
    with pytest.raises(RefusalError, match=message):
        solve(Equation(RING, hamiltonian, 2), Formula(RING, "sin(2 * x)"), grid(8, 1))


def test_samples_do_not_tell_what_flows_in():
    mesh = Grid.of(ROD, 65)
    samples = Samples(mesh, np.cos(3 * mesh.coordinates[0]))
    with pytest.raises(RefusalError, match="enter through an outflow end"):
        solve(Equation(ROD, "p_x", 0.5), samples, mesh.coordinates)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("data.boundary={z_min: 0}", "did you mean 'x_min'|did you mean 'y_min'"),
        ("data.boundary={x_min: p_x}", "unknown name 'p_x'"),
        ("data.initial=x + k", "unknown name 'k'"),
        ("data.start=0.25", "other than the start"),
    ],
)
def test_validate_rejects(setting, message):
    with pytest.raises(SpecError, match=message):
        banach.load_spec("level-set", [setting])


@pytest.mark.parametrize("number", [*range(8), 38, 95, 123, 248])  # the last hide a minimum
@pytest.mark.slow
def test_drawn_problems_are_within_three_times_their_estimate(number):
    outcome = attempt(number)
    assert outcome.error <= 3 * outcome.estimate


@pytest.mark.slow
def test_a_tolerance_chooses_the_number_of_particles():
    document = spec("free", points=16, time=2, decoder="viscosity")
    document["data"]["tolerance"] = 1e-7
    result = untrained(document).solve(np.cos(grid(32, 1)[0]))
    (values,) = result.filter_by_attrs(role="prediction").values()
    error = np.abs(values.values - by_hopf_lax(Waves.cosine(), 2, grid(32, 1))).max()
    assert error <= result["error_estimate"].item() <= 1e-7
    assert "particles" in result["method"].item()


@pytest.mark.slow
def test_a_learned_step_serves_kinked_data_and_a_long_time():
    settings = [
        *("data.hamiltonian=free", "data.time=6", "data.samples=2", "data.test_samples=1"),
        *("data.initial.amplitude=0.1", "decoder=viscosity", "approximator.steps=6"),
        *("training.epochs=2", "training.objective.lbfgs_steps=0", "training.calibration=0"),
    ]
    model = banach.train(banach.load_spec("pendulum", settings))
    (x,) = grid(256, 1)
    result = model.solve(np.abs(np.sin(x)))
    (values,) = result.filter_by_attrs(role="prediction").values()
    assert "learned" in result["method"].item()
    assert np.abs(values.values - folded_sine(x)).max() <= min(
        result["error_estimate"].item(), 1e-2
    )


@pytest.mark.slow
def test_the_bundled_level_set_scores_against_its_truth(cli, tmp_path):
    cli("train", "level-set", "--out", tmp_path, "--set", "data.resolution=41")
    model = banach.load(tmp_path)
    pairs = model.spec.data.test_pairs(model.spec.problem, None)
    errors = np.abs(model.predict(pairs.inputs.values[0, 0]) - pairs.outputs.values[0, 0])
    assert errors.max() < 2 / 40
    assert np.median(errors) < 1e-4


def test_nearly_level_data_in_a_potential_differ_from_level_ones_by_no_more_than_at_first():
    equation, q = Equation(RING, "p_x**2 / 2 - cos(x)", 0.5), np.linspace(0, 6, 33)[None]
    level, rippled = (solve(equation, Formula(RING, u0), q) for u0 in ("0", "1e-6 * sin(x)"))
    assert np.abs(level.values - rippled.values).max() <= 1e-6 + level.error + rippled.error < 1e-3


@pytest.mark.parametrize(
    ("u", "x", "slope"), [(np.square, 0.02, 0.04), (np.square, 0.0, 0.0), (np.abs, 1e-4, 1.0)]
)
def test_the_gradient_at_one_point_tells_an_extremum_from_a_kink(u, x, slope):
    def exact(mesh):
        return Solution(u(mesh.coordinates[0]), 1e-4, "closed form")

    found = differenced(exact, PointSet.equally_weighted(ROD, np.array([[x]])))
    assert found.gradient.item() == pytest.approx(slope, abs=1e-9)
