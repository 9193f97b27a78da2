import jax
import jax.numpy as jnp
import numpy as np
import pytest

import banach
from banach.training.preparation import phases_of, prepare
from support import CIRCLE, TINY_FNO, circle, heat_pairs, write_problem

OBJECTIVE = {"kind": "multiresolution", "weight": 3, "scales": [0.5, 1.5]}


def only_phase(folder, **training):
    """The spec, its phase, and one pair after each of the phase's transforms."""
    spec = write_problem(folder, *heat_pairs(10, circle(64)), training=training, **TINY_FNO)
    setup = prepare(banach.load_spec(spec))
    (phase,) = phases_of(setup.spec, setup.splits)
    pair = jax.tree.map(lambda x: x[0], (phase.data.inputs.batch(), phase.data.outputs.batch()))
    return spec, phase, [move(pair, jax.random.key(0)) for move in phase.draw.transforms]


def test_the_loss_adds_a_resampled_pair_from_a_bounded_set_of_grids(tmp_path):
    spec, phase, samples = only_phase(tmp_path, objective=OBJECTIVE, epochs=3)
    assert [resampled[1].grid.shape for _, resampled in samples] == [(32,), (96,)]
    assert set(jax.vmap(phase.draw.choose, (0, None))(jnp.arange(30), 0.5).tolist()) == {0, 1}

    # The operator is the same function on all the grids, so the two errors are equal.
    for epoch in banach.train(spec, tmp_path / "model").metadata.history:
        expected = {"channel 0": epoch.loss / 4, "channel 0 (resampled)": 3 * epoch.loss / 4}
        assert epoch.terms == pytest.approx(expected, rel=2e-3)
    assert banach.load(tmp_path / "model").metadata.history[-1] == epoch


def test_a_closed_form_fit_refuses_it(tmp_path):
    with pytest.raises(banach.SpecError, match="does not descend"):
        banach.load_spec(write_problem(tmp_path, training={"objective": OBJECTIVE}))


def test_coarse_to_fine_changes_the_grid_of_the_same_pairs_at_its_share(tmp_path):
    objective = {"kind": "coarse-to-fine", "scale": 0.25, "share": 0.7}
    _, phase, samples = only_phase(tmp_path, objective=objective)
    coarse, fine = (
        samples[phase.draw.choose(jnp.int32(3), jnp.float32(at))] for at in (0.69, 0.71)
    )
    assert fine[1].values.shape[-1] == 64
    np.testing.assert_array_equal(coarse[1].values, fine[1].values[..., ::4])


@pytest.mark.parametrize("placement", ["left", "nodes"])
def test_with_low_pass_a_short_wave_does_not_alias_to_a_long_one(tmp_path, placement):
    x = 2 * np.pi * np.arange(64 + (placement == "nodes")) / 64
    inputs = np.arange(1, 11)[:, None] * (np.sin(x + 1) + np.cos(17 * x))
    training = {"objective": {"kind": "coarse-to-fine", "scale": 0.25, "low_pass": True}}
    space = CIRCLE | {"grid": placement}
    spec = write_problem(tmp_path, inputs, inputs, input=space, training=training, **TINY_FNO)
    setup = prepare(banach.load_spec(spec))
    (phase,) = phases_of(setup.spec, setup.splits)
    pair = jax.tree.map(lambda x: x[0], (phase.data.inputs.batch(), phase.data.outputs.batch()))
    given, wanted = phase.draw.transforms[0](pair, jax.random.key(0))
    size = pair[0].values[0, 0] / (np.sin(1) + 1)
    np.testing.assert_allclose(given.values[0] / size, np.sin(x[::4] + 1), atol=1e-5)
    np.testing.assert_array_equal(wanted.values, pair[1].values[:, ::4])
