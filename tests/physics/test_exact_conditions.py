"""Initial and Dirichlet conditions hold whatever the stages give."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from closed_forms import DEEPONET, LINE, SPACE_TIME, SQUARE, grid_on, sampled, spec_of

import banach
from banach import Grid, PointSet, Sampled
from banach.geometry import Sampling
from banach.model.building import build
from banach.operator.conditions import ExactConditions
from banach.tools.check.compatible import UNREAD_FILES

WALLS = {"t_min": "u = g", "x_min": "u = 1 + sin(t)", "x_max": "u = 2*exp(-t)"}


def start(x):
    return 1 + x**3


def imposed(conditions, decoded, data, query, **keys):
    """The conditions, imposed on a formula of the coordinates."""
    problem = banach.load_spec(spec_of([], conditions, **keys)).problem
    exact = ExactConditions.of(problem.physics, problem.input, Grid.of(problem.output.domain, 9))
    function = sampled(data, Grid.of(problem.input.domain, 9))
    mesh = query(problem.output.domain)
    output = jax.jit(lambda f: exact.imposed(lambda m: sampled(decoded, m), f, mesh))(function)
    return np.asarray(output.values[0])


def points(*coordinates, fixed=True):
    array = np.array(np.broadcast_arrays(*coordinates), float)
    return lambda domain: PointSet.equally_weighted(domain, array, is_fixed=fixed)


@pytest.mark.parametrize(
    "stages", [pytest.param({}, marks=pytest.mark.slow), DEEPONET], ids=["fno", "deeponet"]
)
def test_they_hold_for_any_decoder_at_any_query(stages):
    spec = banach.load_spec(spec_of([], WALLS, **stages))
    given, wanted = spec.problem.input.domain, spec.problem.output.domain
    operator = build(spec, Sampling(5, Grid.of(given, 9), Grid.of(wanted, (7, 9))))
    function, apply = sampled(start, Grid.of(given, 9)), eqx.filter_jit(operator)

    grid = grid_on(wanted, (5, 12), stretched=True)
    (t, x), values = grid.coordinates, np.asarray(apply(function, grid).values[0])
    np.testing.assert_allclose(values[0], start(x[0]), atol=1e-6)
    np.testing.assert_allclose(values[:, 0], 1 + np.sin(t[:, 0]), atol=1e-6)
    np.testing.assert_allclose(values[:, -1], 2 * np.exp(-t[:, 0]), atol=1e-6)

    traced = points(t.ravel(), x.ravel(), fixed=False)(wanted).on_device()
    np.testing.assert_allclose(apply(function, traced).values[0], values.ravel(), atol=1e-5)


def test_an_output_that_obeys_them_is_not_changed():
    def solution(t, x):
        return (1 - x**3) * (1 + np.sin(t)) + 2 * x**3 * np.exp(-t) + t * np.sin(np.pi * x)

    found = imposed(WALLS, solution, start, lambda domain: Grid.of(domain, 6))
    t, x = np.meshgrid(*[np.linspace(0, 1, 6)] * 2, indexing="ij")
    np.testing.assert_allclose(found, solution(t, x), atol=1e-6)


def test_the_output_tends_to_the_data_even_where_they_jump_at_a_corner():
    conditions, along = {"t_min": "u = g", "boundary": "u = 0"}, np.array([0.2, 0.5, 0.9])
    t, x = np.r_[[1e-5] * 3, along, along], np.r_[along, [1e-5] * 3, [1 - 1e-5] * 3]
    found = imposed(conditions, lambda t, x: np.cos(3 * t + x), start, points(t, x))
    np.testing.assert_allclose(found, np.r_[start(along), np.zeros(6)], atol=1e-3)


@pytest.mark.slow
def test_a_grid_of_cells_samples_the_same_function():
    def decoded(t, x):
        return np.cos(3 * t + x)

    cells = {"spaces": {"grid": "cells"}}
    on_grid = imposed(WALLS, decoded, start, lambda domain: Grid.of(domain, 2), **cells)
    centres = points([0.25, 0.25, 0.75, 0.75], [0.25, 0.75] * 2)
    np.testing.assert_allclose(
        on_grid.ravel(), imposed(WALLS, decoded, start, centres, **cells), 1e-5
    )


@pytest.mark.usefixtures("float64")
def test_an_initial_rate_holds_and_may_be_a_derivative_of_an_input():
    conditions, x = {"t_min": ["u = g", "u_t = -2*g_x"]}, np.array([0.3, 0.6])
    query = points(np.repeat([0, 1e-7], 2), np.tile(x, 2))
    wanted = SPACE_TIME | {"t": [0, 3]}
    found = imposed(conditions, lambda t, x: x + (t + x) ** 3, start, query, wanted=wanted)
    np.testing.assert_allclose(found[:2], start(x), atol=1e-12)
    np.testing.assert_allclose((found[2:] - found[:2]) / 1e-7, -6 * x**2, atol=1e-4)


def test_a_walls_data_may_be_an_input_on_that_wall():
    conditions = {"y_max": "u = g", "y_min": "u = 0"}
    found = imposed(conditions, np.hypot, start, lambda d: Grid.of(d, 5), given=LINE, wanted=SQUARE)
    np.testing.assert_allclose(found[:, -1], start(np.linspace(0, 1, 5)), atol=1e-6)
    assert not found[:, 0].any()


def test_on_a_mesh_the_nodes_of_a_tagged_boundary_take_their_values():
    sections = spec_of([], {"hole": "u = 5 + x", "boundary": "u = 0"}, SQUARE, SQUARE)
    sections["input"] |= {"features": ["distance"], "tags": ["hole"]}
    sections |= {"approximator": "token-attention", "encoder": "lift"}
    sections["data"] = UNREAD_FILES | {"shape": {"file": "meshes/*.vtu"}}
    problem = banach.load_spec(sections).problem
    mesh = points([0.5, 0.7, 1.0], 0.5)(problem.output.domain)
    function = Sampled(jnp.array([[1.0, 1, 1], [0, 0.2, 0], [0, 0.2, 0.5]]), mesh)
    exact = ExactConditions.of(problem.physics, problem.input, None)
    output = exact.imposed(lambda query: Sampled(jnp.full((1, 3), 7.0), query), function, mesh)
    assert output.values.tolist() == [[5.5, 7, 0]]
