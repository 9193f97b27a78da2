import jax
import pytest

import banach
from banach.training.preparation import prepare
from support import TINY_FNO, circle, heat_pairs, write_problem

OBJECTIVE = {"kind": "multiresolution", "weight": 3, "scales": [0.5, 1.5]}


def test_the_loss_adds_a_resampled_pair_from_a_bounded_set_of_grids(tmp_path):
    spec = write_problem(
        tmp_path, *heat_pairs(10, circle(64)), training={"objective": OBJECTIVE}, **TINY_FNO
    )
    lesson, operator = prepare(banach.load_spec(spec))
    (phase,) = lesson.spec.training.objective.phases(lesson)
    assert {phase.batch(step)[1][1].grid.shape for step in range(30)} == {(32,), (96,)}

    sample = jax.tree.map(lambda values: values[0], phase.batch(0))
    truth = sample[0][1].values
    error = ((jax.jit(operator)(sample[0][0].values[0]) - truth) ** 2).sum() / (truth**2).sum()
    # The operator is the same function on both grids, so the two losses are equal.
    assert jax.jit(phase.loss)(operator, sample) == pytest.approx(
        (1 + 3) * float(error) ** 0.5, rel=1e-3
    )


def test_a_closed_form_fit_refuses_it(tmp_path):
    with pytest.raises(banach.SpecError, match="does not descend"):
        banach.load_spec(write_problem(tmp_path, training={"objective": OBJECTIVE}))


def test_coarse_to_fine_changes_the_grid_of_the_same_pairs_at_its_share(tmp_path):
    training = {"objective": {"kind": "coarse-to-fine", "scale": 0.25, "share": 0.7}, "epochs": 4}
    spec = write_problem(tmp_path, *heat_pairs(10, circle(64)), training=training, **TINY_FNO)
    lesson = prepare(banach.load_spec(spec))[0]
    (phase,) = lesson.spec.training.objective.phases(lesson)
    coarse, fine = (phase.batch_at(3, progress)[1].values for progress in (0.69, 0.7))
    assert fine.shape[-1] == 64
    assert (coarse == fine[..., ::4]).all()
