"""The solution at points in many dimensions, against closed forms."""

import jax
import numpy as np
import pandas as pd
import pytest

import banach
from banach import BanachError, RefusalError, SpecError


def document(dimension, **data):
    names = [f"x{index}" for index in range(dimension)]
    data = {"kind": "hamilton-jacobi-points", "box": [-2, 2], "samples": 2} | data
    return {"input": {"domain": {}, "channels": names}, "data": data}


def model(dimension, **data):
    return banach.train(document(dimension, **data), quiet=True)


def each(term, dimension, separator=" + "):
    return separator.join(term.replace("#", str(index)) for index in range(dimension))


def points(count, dimension):
    return np.random.default_rng(0).uniform(-2, 2, (count, dimension))


def assert_within_estimate(result, expected, limit):
    assert (np.abs(result.u - expected) <= 3 * result.error_estimate).all()
    assert result.error_estimate.max() < limit


@pytest.fixture(scope="module")
def regulator():
    """x′ = a for the cost ∫ (x² + a²)/2, whose value is tanh(T) |x|²/2."""
    system = {
        "dynamics": {f"x{index}": f"a{index}" for index in range(4)},
        "control": {"unbounded": [f"a{index}" for index in range(4)]},
        "running_cost": f"({each('x#**2 + a#**2', 4)})/2",
    }
    solution = f"tanh(-t)*({each('x#**2', 4)})/2"
    return model(4, system=system, initial=0, time=-1, solution=solution, test_samples=2)


@pytest.mark.slow
def test_a_regulator_has_its_value_control_and_path(regulator):
    x = points(2, 4)
    result = regulator.solve(x, times=[-1, -2], extras=["control", "gradient"])
    gains = np.tanh([1, 2])
    assert_within_estimate(result, np.outer((x**2).sum(axis=1) / 2, gains), 1e-6)
    np.testing.assert_allclose(result.a2, -np.outer(x[:, 2], gains), atol=1e-6)
    np.testing.assert_allclose(result.gradient_x0, np.outer(x[:, 0], gains), atol=1e-6)
    paths = regulator.paths(x)
    np.testing.assert_allclose(paths.x1, x[:, 1:2] * np.cosh(paths.time) / np.cosh(1), atol=1e-5)
    assert regulator.evaluate().relative_l2 < 1e-7


@pytest.mark.slow
def test_a_table_of_points_is_matched_by_name(regulator, cli, tmp_path):
    regulator.save(tmp_path / "model")
    table = pd.DataFrame(points(3, 4), columns=["x3", "x1", "x0", "x2"])
    table.to_csv(tmp_path / "in.csv", index=False)
    files = ["--input", tmp_path / "in.csv", "--out", tmp_path / "out.csv"]
    assert "least action" in cli("predict", tmp_path / "model", *files, "--with", "control").output
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "out.csv").a0, -np.tanh(1) * table.x0, atol=1e-6
    )


@pytest.mark.slow
def test_the_model_differentiates_to_the_gradient(regulator, float64):
    (x,) = points(1, 4)
    np.testing.assert_allclose(
        jax.grad(lambda at: regulator(at).sum())(x), np.tanh(1) * x, atol=1e-6
    )


@pytest.mark.slow
def test_the_lowest_of_many_minima_is_found_and_so_is_a_narrow_well():
    well = f"3*exp(-({each('(x# - 1)**2', 4)})/1e-3)"
    free = f"({each('p_x#**2', 4)})/2"
    x = np.array([[0.3, -0.1, 1.2, -1.9], [0.9, 1.4, 0.6, 1.0]])
    y = np.linspace(-6, 6, 1_200_001)
    separate = [sum(np.min(np.cos(4 * y) + (y - at) ** 2 / 2) for at in point) for point in x]
    result = model(4, hamiltonian=free, initial=f"{each('cos(4*x#)', 4)} - {well}", time=1).solve(x)
    in_well = 4 * np.cos(4) - 3 + ((x[1] - 1) ** 2).sum() / 2
    assert result.u[0] == pytest.approx(separate[0], abs=1e-7)
    assert result.u[1] == pytest.approx(in_well, abs=1e-2)


@pytest.mark.slow
def test_a_front_from_two_balls_has_kinks_in_h_and_in_its_data():
    initial = f"min(norm({each('x# - 1', 4, ', ')}), norm({each('x# + 1', 4, ', ')})) - 0.5"
    solver = model(4, hamiltonian=f"norm({each('p_x#', 4, ', ')})", initial=initial, time=1)
    x = np.array([*points(2, 4), [0.8, 1.1, 0.7, 1.2]])
    distance = np.minimum(*(np.linalg.norm(x - centre, axis=1) for centre in (1, -1)))
    assert_within_estimate(solver.solve(x), np.maximum(distance - 1, 0) - 0.5, 1e-3)


@pytest.mark.slow
def test_bounded_controls_stop_at_their_bounds():
    system = {
        "dynamics": {f"x{index}": f"a{index}" for index in range(4)},
        "control": {"box": {"a0": [-1, 1], "a1": [-1, 1]}, "ball": ["a2", "a3"]},
    }
    x = np.array([[1.7, 0.4, -1.2, 1.6], [-0.2, -1.5, 0.3, 0.4]])
    solver = model(4, system=system, initial=each("x#**2", 4), time=-1)
    result = solver.solve(x, extras=["control"])
    assert_within_estimate(result, [0.7**2 + 1, 0.5**2], 1e-4)
    np.testing.assert_allclose(
        [result.a0[0], result.a2[0], result.a3[0]], [-1, 0.6, -0.8], atol=1e-3
    )


@pytest.mark.slow
def test_a_cost_with_no_lower_bound_is_refused():
    with pytest.raises(RefusalError, match="bounded below"):
        model(2, hamiltonian="p_x0**2 + p_x1**2", initial="-x0**2", time=1).solve(points(1, 2))


def test_a_hamiltonian_that_is_not_convex_is_refused():
    with pytest.raises(BanachError, match="convex in p"):
        model(4, hamiltonian=f"{each('p_x#**2', 3)} - abs(p_x3)", initial=0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"box": {"x0": [0, 1]}}, "an interval for each state"),
        ({"initial": "y"}, "data.initial: unknown name 'y'"),
        ({"hamiltonian": None}, "either a `hamiltonian` or"),
        (
            {
                "hamiltonian": None,
                "system": {"dynamics": {"x0": "d", "x1": 0}, "disturbance": {"ball": ["d"]}},
            },
            "no disturbance",
        ),
    ],
)
def test_a_faulty_spec_is_rejected(change, message):
    with pytest.raises(SpecError, match=message):
        banach.load_spec(document(2, **{"hamiltonian": "p_x0**2", "initial": 0} | change))
