"""The source `equation` against closed forms and other solvers."""

import numpy as np
import pytest
from equation_problems import G_OF_X, UNIT, problem_of, solved
from numpy import cos, cosh, exp, pi, sin, sinh, sqrt

from banach import BanachError
from banach.data import Functions
from banach_plugins.sources.burgers.solver import solve_sampled
from banach_plugins.sources.equation.inputs import through_samples
from support import grid, relative

slow = pytest.mark.slow


def case(name, equations, conditions, axes, exact, **options):
    return pytest.param(equations, conditions, axes, exact, options, id=name, marks=slow)


@pytest.mark.parametrize(
    ("equations", "conditions", "axes", "exact", "options"),
    [
        case(
            "fisher",
            "u_t = 0.02*u_xx + u*(1 - u)",
            {
                "t_min": "u = (1 + a*exp(x/sqrt(0.12)))^-2",
                "boundary": "u = (1 + a*exp(x/sqrt(0.12) - 5*t/6))^-2",
            },
            "xt",
            lambda a, x, t: (1 + a * exp(x / sqrt(0.12) - 5 * t / 6)) ** -2,
        ),
        case(
            "stiff heat in other units, with Neumann and Robin faces",
            "u_t = 1e-4*a*u_xx",
            {"t_min": "u = 1e-6*cos(pi*x/0.04)", "x_min": "u_n = 0", "x_max": "u_n = -pi/0.04*u"},
            {"t": [0, 2], "x": [0, 0.01]},
            lambda a, t, x: 1e-6 * cos(pi * x / 0.04) * exp(-1e-4 * a * (pi / 0.04) ** 2 * t),
        ),
        case(
            "stiff nonlinear diffusion",
            "u_t = (u*u_x)_x",
            {"t_min": "u = a + x", "x_min": "u = a + t", "x_max": "u_x = 1"},
            "tx",
            lambda a, t, x: a + x + t,
        ),
        case(
            "wave",
            "u_tt = a^2*u_xx",
            {"t_min": "u = sin(pi*x/2), u_t = 0", "x_min": "u = 0", "x_max": "u_x = 0"},
            "tx",
            lambda a, t, x: sin(pi * x / 2) * cos(pi * a * t / 2),
        ),
        case(
            "wave with an absorbing face",
            "u_tt = u_xx",
            {
                "t_min": "u = a*sin(5*x), u_t = -5*a*cos(5*x)",
                "x_min": "u = -a*sin(5*t)",
                "x_max": "u_t + u_x = 0",
            },
            "tx",
            lambda a, t, x: a * sin(5 * (x - t)),
        ),
        case(
            "kdv",
            "u_t + 6*u*u_x + u_xxx = 0",
            {"t_min": "u = 2*a^2*sech(a*x)^2"},
            {"t": [0, 0.5], "x": [-16, 16]},
            lambda a, t, x: 2 * a**2 / cosh(a * (x - 4 * a**2 * t)) ** 2,
            output={"periodic": ["x"]},
            resolution=33,
        ),
        case(
            "ordinary system",
            ["u_t = a*v", "v_t = -a*u"],
            {"t_min": "u = 0, v = 1"},
            {"t": [0, 10]},
            lambda a, t: np.stack([sin(a * t), cos(a * t)]),
            output={"channels": ["u", "v"]},
        ),
        case(
            "heat in 2D",
            "u_t + u_y = 0.02*laplacian(u)",
            {"t_min": "u = a*cos(pi*x)*sin(2*pi*y)", "boundary": "u_n = 0"},
            "txy",
            lambda a, t, x, y: a * cos(pi * x) * sin(2 * pi * (y - t)) * exp(-0.1 * pi**2 * t),
            output={"periodic": ["y"]},
        ),
        case(
            "beam",
            "u_xxxx = 24*a",
            {"boundary": "u = u_x = 0"},
            "x",
            lambda a, x: a * x**2 * (1 - x) ** 2,
        ),
        case(
            "nonlinear boundary-value problem",
            "(u*u_x)_x = 0",
            {"x_min": "u = 1", "x_max": "u*u_n = a"},
            "x",
            lambda a, x: sqrt(1 + 2 * a * x),
        ),
        case(
            "helmholtz in 2D",
            "laplacian(u) + 30*u = 0",
            {
                "x_min": "u = 0",
                "x_max": "u = a*sin(sqrt(30 - pi^2))*cos(pi*y)",
                "boundary": "u_n = 0",
            },
            "xy",
            lambda a, x, y: a * sin(sqrt(30 - pi**2) * x) * cos(pi * y),
        ),
        case(
            "nonlinear diffusion in 2D",
            "div(exp(u)*grad(u)) = 0",
            {"boundary": "u = log(1 + a*sin(x)*sinh(y))"},
            "xy",
            lambda a, x, y: np.log(1 + a * sin(x) * sinh(y)),
        ),
    ],
)
def test_closed_forms(equations, conditions, axes, exact, options):
    pairs = solved(problem_of(equations, conditions, axes, **options))
    for (a,), output in zip(pairs.inputs.values, pairs.outputs.values, strict=True):
        assert relative(output, exact(a, *pairs.outputs.mesh.coordinates)) < 1e-4


@slow
def test_inputs_in_time_and_space_from_a_file(tmp_path):
    x, t = np.meshgrid(np.linspace(0, 1, 30), np.linspace(0, 2, 40), indexing="ij")
    exact = sin(pi * x) * sin(3 * t)
    np.save(tmp_path / "f.npy", [sin(pi * x) * 3 * cos(3 * t) + 0.01 * pi**2 * exact])
    problem = problem_of(
        "u_t = 0.01*u_xx + f",
        {"t_min": "u = 0", "boundary": "u = 0"},
        {"t": [0, 2], "x": UNIT},
        given={"domain": {"x": UNIT, "t": [0, 2]}, "channels": ["f"]},
        test_input={"file": tmp_path / "f.npy"},
    )
    assert relative(solved(problem).outputs.values[0, 0], exact.T) < 1e-5


@slow
def test_burgers_matches_cole_hopf():
    problem = problem_of(
        "u_t + (u^2/2)_x = 0.01*u_xx",
        {"t_min": "u = g"},
        "tx",
        given=G_OF_X | {"periodic": True},
        output={"periodic": ["x"]},
        inputs={"g": {"kind": "gaussian-series", "shift": 25, "power": 4, "formula": "625*g"}},
        resolution=(5, 128),
    )
    pairs = solved(problem)
    expected = solve_sampled(Functions(pairs.inputs.values, pairs.inputs.mesh), 0.01, 1.0)
    assert relative(pairs.outputs.values[:, :, -1], expected.values) < 3e-5


@slow
@pytest.mark.parametrize(
    ("name", "keys", "equation", "conditions", "limit"),
    [
        (
            "diffusion_reaction",
            ("source", "u"),
            "u_t = 0.01*u_xx + 0.01*u^2 + g",
            {"t_min": "u = 0", "boundary": "u = 0"},
            4e-4,  # the stored solutions are themselves 2.7e-4 from a fine sine series
        ),
        (
            "advection",
            ("speed", "u_exact"),
            "u_t + g*u_x = 0",
            {"t_min": "u = sin(pi*x)", "x_min": "u = sin(pi*t/2)"},
            4e-4,  # with a kink, the error is about the tolerance, 3e-4
        ),
    ],
)
def test_published_solutions(shared_data, name, keys, equation, conditions, limit):
    path = shared_data / "pideeponet_tests" / f"{name}.npz"
    stored = {"file": path, "key": keys[0], "axes": ["sample", "x"]}
    options = {"test_input": stored, "test_samples": 3, "resolution": 100}
    pairs = solved(problem_of(equation, conditions, "tx", given=G_OF_X, **options))
    for found, expected in zip(pairs.outputs.values[:, 0], np.load(path)[keys[1]], strict=True):
        assert relative(found, expected) < limit


@slow
def test_a_jump_in_a_coefficient_is_refused_unless_the_tolerance_allows_it():
    def layered(tolerance):
        conditions = {"x_min": "u = 0", "x_max": "u = a"}
        return solved(
            problem_of("((1 + 3*step(x - 0.4))*u_x)_x = 0", conditions, "x", tolerance=tolerance)
        )

    with pytest.raises(BanachError, match="test input 0, the solver did not converge"):
        layered(1e-5)
    pairs = layered(1e-2)
    x = pairs.outputs.mesh.coordinates[0]
    exact = pairs.inputs.values[0, 0] * np.minimum(x, 0.4 + (x - 0.4) / 4) / 0.55
    assert relative(pairs.outputs.values[0, 0], exact) < 2e-2


@slow
def test_a_blow_up_is_refused():
    with pytest.raises(BanachError, match="found no solution"):
        solved(problem_of("u_t = u^2", {"t_min": "u = a"}, {"t": [0, 3]}))


def test_what_the_solver_cannot_take_is_refused_at_once():
    arguments = ("u_t - u_txx + u*u_x = 0", {"t_min": "u = a*sin(2*pi*x)"}, "tx")
    with pytest.raises(BanachError, match=r"(?s)gives u_t in terms.*test_samples: 0"):
        problem_of(*arguments, output={"periodic": ["x"]})
    problem = problem_of(*arguments, output={"periodic": ["x"]}, test_samples=0)
    assert len(problem.source.test_inputs(problem)) == 100


def test_a_periodic_input_may_have_both_ends():
    nodes = grid(33, periodic=True, placement="nodes")
    wave = through_samples(sin(2 * pi * nodes.coordinates[0]), nodes)
    np.testing.assert_allclose(
        wave([np.array([0.3, 0.99])]), sin(2 * pi * np.array([0.3, 0.99])), atol=1e-4
    )
