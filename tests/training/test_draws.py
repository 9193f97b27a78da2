import jax
import jax.numpy as jnp
import numpy as np
import pytest

import banach
from banach.components import Problem
from banach.spaces.types import Field, Quantity
from banach.training import shuffled_rows
from banach_plugins.symmetries.settings import Reflect, Shift, Transpose
from support import grid


def test_each_epoch_takes_every_sample_once_in_an_order_with_no_bias():
    rows = np.asarray(jax.vmap(shuffled_rows(10, 4, seed=3))(jnp.arange(3 * 4000)))
    epochs = rows.reshape(4000, 12)
    assert (np.sort(epochs[:, :10]) == np.arange(10)).all()
    assert (epochs[:, 10:] == epochs[:, :2]).all()
    # Each of the 90 ordered pairs of samples should open an epoch equally often.
    counts = np.unique(10 * epochs[:, 0] + epochs[:, 1], return_counts=True)[1]
    assert len(counts) == 90
    assert np.sum((counts - counts.mean()) ** 2 / counts.mean()) < 140  # χ², at p = 0.0005


def moved_copies(symmetry, pair, spaces):
    problem = Problem(*spaces, source=None)
    symmetry.check(problem)
    keys = jax.random.split(jax.random.key(0), 32)
    return jax.jit(jax.vmap(lambda key: symmetry.transform(pair, problem, key)))(keys)


@pytest.mark.parametrize(
    ("symmetry", "count"), [(Transpose(), 2), (Reflect(), 4), (Shift(axes=("x",)), 6)]
)
def test_a_gradient_stays_the_gradient_and_the_mask_moves_with_the_values(symmetry, count):
    def gradient(u):
        return np.concatenate([np.roll(u, -1, axis) - np.roll(u, 1, axis) for axis in (-2, -1)], -3)

    mesh, u = grid(6, 6, periodic=True), np.random.default_rng(0).standard_normal((1, 6, 6), "f4")
    target = banach.Sampled(jnp.asarray(gradient(u)), mesh, jnp.asarray(abs(gradient(u)) > 1))
    spaces = Field(mesh.domain), Field(mesh.domain, 2, groups=(Quantity("slope", (0, 1), 1),))
    inputs, outputs = moved_copies(symmetry, (banach.Sampled(jnp.asarray(u), mesh), target), spaces)
    np.testing.assert_array_equal(outputs.values, gradient(np.asarray(inputs.values)))
    np.testing.assert_array_equal(outputs.mask, abs(outputs.values) > 1)
    assert len(np.unique(np.asarray(inputs.values), axis=0)) == count


def stretched_pair(fractions):
    mesh = banach.Grid(grid(5, 5, periodic=True).domain, (5, 5), (tuple(fractions), None))
    function = banach.Sampled(jnp.asarray(mesh.fractions[:1]), mesh)
    return (function, function), [Field(mesh.domain)] * 2


@pytest.mark.parametrize("symmetry", [Transpose(), Reflect(), Shift()])
def test_a_stretched_grid_that_lacks_the_symmetry_is_refused(symmetry):
    with pytest.raises(banach.BanachError, match=f"{symmetry.kind} needs"):
        moved_copies(symmetry, *stretched_pair([0, 0.1, 0.2, 0.5, 0.7]))


def test_a_stretched_grid_that_is_its_own_mirror_image_is_reflected():
    x = np.array([0.05, 0.2, 0.5, 0.8, 0.95])
    inputs, _ = moved_copies(Reflect(axes=("x",)), *stretched_pair(x))
    lines = np.unique(np.asarray(inputs.values[:, 0, :, 0]), axis=0)
    np.testing.assert_allclose(lines, [x, 1 - x], rtol=1e-6)


def test_a_tensor_s_components_are_not_guessed():
    space = Field(grid(4, 4).domain, 3, groups=(Quantity("stress", (0, 1, 2), 2),))
    with pytest.raises(banach.BanachError, match="must end in its two axes"):
        Reflect().check(Problem(space, space, source=None))
