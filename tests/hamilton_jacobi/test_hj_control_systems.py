"""The Hamiltonian and the optimal inputs of a control system, against a search over its inputs."""

import numpy as np
import pytest

from banach import SpecError, load_spec

BOX = {"domain": {"x": [-1, 1], "y": [-1, 1]}}
DYNAMICS = {"x": "y + (1 + x)*a - d/2 + sin(t)", "y": "-(x - 2*b)*cos(y) + a + 3*d"}


def rates(x, y, t, a, b, d):
    return y + (1 + x) * a - d / 2 + np.sin(t), -(x - 2 * b) * np.cos(y) + a + 3 * d


def spec_of(system, **data):
    return load_spec({"input": BOX, "data": {"kind": "hamilton-jacobi", "system": system, **data}})


def square(lower, upper):
    return np.stack(np.meshgrid(*np.linspace(lower, upper, 161).T)).reshape(2, -1)


def disc(radius):
    radii, angles = square([0, 0], [radius, 2 * np.pi])
    return radii * np.stack([np.cos(angles), np.sin(angles)])


CONTROLS = {
    "box": ({"box": {"a": [-1, 2], "b": [0.5, 1]}}, square([-1, 0.5], [2, 1])),
    "ball": ({"ball": ["a", "b"], "radius": 0.7}, disc(0.7)),
    "unbounded": ({"unbounded": ["a", "b"]}, square([-4, -4], [4, 4])),
}


@pytest.mark.parametrize("time", [-1, 1])
@pytest.mark.parametrize("minimiser", ["control", "disturbance"])
@pytest.mark.parametrize(
    ("shape", "weight"), [("box", 0), ("box", 1), ("ball", 0), ("ball", 1), ("unbounded", 1)]
)
def test_the_hamiltonian_and_the_inputs_are_those_of_a_search(shape, weight, minimiser, time):
    bounds, (a, b) = CONTROLS[shape]
    sign = 1 if minimiser == "control" else -1
    system = {
        "dynamics": DYNAMICS,
        "control": bounds,
        "disturbance": {"box": {"d": [-0.2, 0.5]}},
        "minimiser": minimiser,
        "running_cost": f"x**2 + y*a + {sign * weight}*((a - 1)**2 + b*b)",
    }
    spec = spec_of(system, time=time)
    domain = spec.problem.input.domain
    equation, game = spec.data.equation_on(domain), spec.data.system.game(domain, backward=time < 0)
    for x, y, p_x, p_y, elapsed in np.random.default_rng(0).uniform(-1, 1, (2, 5)):

        def total(a, b, d, x=x, y=y, p_x=p_x, p_y=p_y, t=time * elapsed):
            along_x, along_y = rates(x, y, t, a, b, d)
            cost = x**2 + y * a + sign * weight * ((a - 1) ** 2 + b * b)
            return -time * (p_x * along_x + p_y * along_y) + cost

        # u gains the cost, and the change along the path's first step away from (x, y).
        best = sign * (sign * total(a, b, np.array([[-0.2], [0.5]]))).max(axis=0).min()
        assert -equation.energy([x, y], [p_x, p_y], np, elapsed) == pytest.approx(best, abs=3e-3)
        inputs = game.best_inputs(np.array([x, y]), np.array([p_x, p_y]), time * elapsed)
        assert total(**inputs) == pytest.approx(best, abs=3e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dynamics": {"x": "a"}}, "data.system.dynamics: expected the rate of y"),
        ({"dynamics": {"x": "a", "y": 0, "z": 0}}, "no axis 'z'"),
        ({"dynamics": {"x": "cos(a)", "y": 0}}, r"dynamics.x: .*found cos\(a\)"),
        ({"dynamics": {"x": "a*b", "y": 0}}, r"affine in the inputs, found a\*b"),
        ({"dynamics": {"x": "1/a", "y": 0}}, "found 1 / a"),
        ({"dynamics": {"x": "c", "y": 0}}, "unknown name 'c'"),
        ({"dynamics": {"x": "__import__('os')", "y": 0}}, "unknown function"),
        ({"running_cost": "a*b"}, "running_cost: expected only squares"),
        ({"running_cost": "x*a**2"}, "constant factors"),
        ({"running_cost": "a**2*a"}, "sums, products and squares"),
        ({"running_cost": "-a**2 - b**2"}, r"a positive factor on a\*\*2"),
        ({"running_cost": "a**2"}, "the same factor on the squares of a, b"),
        ({"control": {"unbounded": ["a", "b"]}}, "a positive factor"),
        ({"control": {"box": {"a": [1, 0]}}}, r"expected \[lower, upper\]"),
        ({"disturbance": {"ball": ["a"]}}, "'a' cannot name an input"),
        ({"disturbance": {"ball": ["p_x"]}}, "'p_x' cannot name an input"),
    ],
)
def test_a_faulty_system_is_rejected(change, message):
    system = {"dynamics": {"x": "a", "y": "b"}, "control": {"ball": ["a", "b"]}}
    with pytest.raises(SpecError, match=message):
        spec_of(system | change)


def test_a_spec_has_a_hamiltonian_or_a_system_but_not_both():
    with pytest.raises(SpecError, match="either a `hamiltonian` or a control `system`"):
        spec_of({"dynamics": {"x": 1, "y": 1}}, hamiltonian="p_x")
    with pytest.raises(SpecError, match="either a `hamiltonian` or a control `system`"):
        spec_of(None)


def test_a_spec_without_stages_takes_the_sources():
    spec = spec_of({"dynamics": {"x": 1, "y": 1}})
    assert (spec.decoder.kind, spec.hardware.precision) == ("viscosity", "float64")
    assert load_spec("dubins", ["decoder.method=grid"]).decoder.method == "grid"
    assert load_spec("carts", ["approximator.steps=16"]).approximator.steps == 16
    with pytest.raises(SpecError, match="encoder"):
        load_spec({"input": {"domain": {"x": [0, 1]}, "periodic": True}, "data": "burgers"})
