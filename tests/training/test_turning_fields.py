"""Vectors and tensors turn with the shape: a gradient and a Hessian stay those of their scalar."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import banach
from banach import PointSet, Sampled, SpecError
from banach_plugins.symmetries.components import negation_signs

NAMES = ["f", "f_x", "f_y", "f_xx", "f_yy", "f_xy"]
SPACE = {
    "domain": {"x": [-1, 1], "y": [-1, 1]},
    "channels": NAMES,
    "vectors": {"gradient": NAMES[1:3]},
    "tensors": {"hessian": NAMES[3:]},
}


def spec_with(symmetry, space=SPACE):
    stored = {"file": "a.npy", "points": {"file": "p.npy"}}
    data = {"kind": "files", "input": stored, "output": stored, "symmetries": [symmetry]}
    stages = {"encoder": "lift", "approximator": "token-attention", "decoder": "project"}
    return banach.load_spec({"input": space, "data": data, **stages})


def monomials(x, y):
    """For each quadratic monomial: its value, gradient and Hessian, of shape (6, 6, point)."""
    zero, one = 0 * x, 0 * x + 1
    return np.array(
        [
            [one, zero, zero, zero, zero, zero],
            [x, one, zero, zero, zero, zero],
            [y, zero, one, zero, zero, zero],
            [x * x, 2 * x, zero, 2 * one, zero, zero],
            [y * y, zero, 2 * y, zero, 2 * one, zero],
            [x * y, y, x, zero, zero, one],
        ]
    )


@pytest.mark.parametrize("symmetry", ["reflect", "transpose"])
def test_derivatives_still_belong_to_their_scalar(symmetry):
    problem, rng = spec_with(symmetry).problem, np.random.default_rng(0)
    points = rng.uniform(-1, 1, (2, 12)).astype(np.float32)
    values = np.tensordot(rng.standard_normal(6), monomials(*points), 1)
    mesh = PointSet.equally_weighted(problem.input.domain, jnp.asarray(points))
    function, seen = Sampled(jnp.asarray(values, float), mesh), set()
    for seed in range(8):
        moved, _ = problem.symmetries[0].transform(
            (function, function), problem, jax.random.key(seed)
        )
        basis = monomials(*np.asarray(moved.mesh.coordinates))
        fitted = np.linalg.lstsq(basis[:, 0].T, np.asarray(moved.values[0]))[0]
        np.testing.assert_allclose(moved.values, np.tensordot(fitted, basis, 1), atol=1e-4)
        seen.add(np.asarray(moved.mesh.coordinates).tobytes())
    assert len(seen) > 1


def test_a_tensor_whose_components_have_no_axes_is_refused():
    space = SPACE | {"channels": ["a", "b", "c"], "vectors": {}, "tensors": {"s": ["a", "b", "c"]}}
    with pytest.raises(SpecError, match="'a' must end in its two axes"):
        spec_with("reflect", space)


def test_a_change_of_sign_leaves_the_shape_as_it_is():
    space = {"domain": SPACE["domain"], "features": ["distance", "normal"]}
    assert negation_signs(spec_with("negate", space).problem.input) == [-1, 1, 1, 1]


def test_a_half_turn_moves_points_that_all_samples_share():
    problem = spec_with(
        {"kind": "glide", "reflect": [True, True]}, {"domain": SPACE["domain"]}
    ).problem
    points = np.random.default_rng(0).uniform(-1, 1, (2, 9))
    u = Sampled(
        jnp.ones((1, 9)), PointSet.equally_weighted(problem.input.domain, points, is_fixed=True)
    )
    (glide,) = problem.symmetries
    images = [glide.transform((u, u), problem, jax.random.key(seed))[0] for seed in range(8)]
    signs = np.array([np.asarray(image.mesh.coordinates) / points for image in images]).round(3)
    assert {tuple(np.unique(each)) for each in signs} == {(1,), (-1,)}
