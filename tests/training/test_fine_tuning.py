import json

import jax
import numpy as np
import pytest

import banach
from banach.operator.trees import arrays_by_path
from banach.training.fine_tuning import inherited
from banach.training.preparation import prepare
from support import CIRCLE, RIDGE, TINY_MLP, Interrupt, circle, heat_pairs, relative, write_problem

TRAINING = {"optimizer": "adamw", "epochs": 300, "learning_rate": 0.02}
SPEC = {"input": CIRCLE, **TINY_MLP, "training": TRAINING}


def stronger(count, points, seed):
    """Pairs of an operator a little unlike the parent's."""
    inputs, outputs = heat_pairs(count, circle(points), seed)
    return inputs, 1.3 * outputs


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parent")
    spec = write_problem(folder, *heat_pairs(100, circle(32)), **TINY_MLP, training=TRAINING)
    banach.train(spec, folder / "model")
    return folder / "model"


@pytest.mark.slow
def test_it_learns_at_another_resolution_in_the_parent_s_bases_and_resumes(cli, parent, tmp_path):
    before = {file: file.read_bytes() for file in parent.iterdir()}
    training = TRAINING | {"checkpoint_seconds": 0.05}
    spec = write_problem(tmp_path, *stronger(40, 48, 1), approximator="mlp", training=training)
    with pytest.raises(KeyboardInterrupt):
        banach.train(spec, tmp_path / "new", start=parent, observers=[Interrupt(250)])
    forgotten = cli("train", spec, "--out", tmp_path / "new", "--resume", status=2)
    assert "training.parent was" in forgotten.stderr
    cli("train", spec, "--from", parent, "--out", tmp_path / "new", "--resume")

    old, new = banach.load(parent), banach.load(tmp_path / "new")
    inputs, outputs = stronger(20, 48, 2)
    assert relative(new.predict(inputs), outputs) < 0.3 * relative(old.predict(inputs), outputs)
    for stage in ("encoder", "decoder"):
        bases = (jax.device_get(arrays_by_path(getattr(each, stage))) for each in (old, new))
        np.testing.assert_equal(*bases)
    assert {file: file.read_bytes() for file in parent.iterdir()} == before
    assert banach.train(spec, tmp_path / "new", start=old, resume=True).metadata.finished


@pytest.mark.slow
def test_a_frozen_stage_keeps_its_weights():
    stages = {"encoder": {"kind": "lift", "width": 4}, "decoder": {"kind": "project", "hidden": 4}}
    network = {"approximator": {"kind": "fno", "modes": 2, "layers": 1}}
    spec = SPEC | stages | network | {"training": TRAINING | {"epochs": 2, "validation": 0}}
    old = banach.train(spec, data=heat_pairs(10, circle(8)))
    new = banach.train(
        spec, data=stronger(10, 12, 1), start=old, overrides=["training.frozen=[encoder]"]
    )
    then, now = arrays_by_path(old.operator), arrays_by_path(new.operator)
    changed = {name for name in then if not np.array_equal(then[name], now[name])}
    assert {name.split(".")[0] for name in changed} == {"approximator", "decoder"}
    assert not any("normaliser" in name for name in changed)


def test_pairs_that_the_parent_saw_choose_no_epoch_and_are_not_scored(parent, tmp_path):
    old = banach.load(parent)
    training = TRAINING | {"epochs": 2, "validation": 0.5, "seed": 1}
    pairs = heat_pairs(100, circle(32))
    spec = write_problem(tmp_path, *pairs, **TINY_MLP, data={"seed": 5}, training=training)
    validation = prepare(banach.load_spec(spec), parent=old).splits.validation
    assert 0 < len(validation) < 20  # of 36
    assert not np.isin(validation.fingerprints, old.metadata.seen.fingerprints).any()

    new = banach.train(spec, start=old)
    test = new.spec.data.test_pairs(new.spec.problem, None)
    known = np.isin(test.fingerprints, old.metadata.seen.fingerprints).sum()
    assert new.evaluate().seen_in_training == known > 0


@pytest.mark.parametrize(
    ("override", "complaint"),
    [
        ("approximator.width=20", "width was 16, and is now 20"),
        ("approximator=linear", "kind was mlp, and is now linear"),
        ("input.domain={x: [0, 1]}", "domain.x was"),
        ("input.periodic=false", "periodic was True"),
        ("training.frozen=[approximator]", "every stage that has weights to train is frozen"),
    ],
)
def test_what_differs_from_the_parent_is_refused(parent, override, complaint):
    with pytest.raises(banach.BanachError, match=complaint):
        banach.train(SPEC, data=stronger(10, 32, 1), start=parent, overrides=[override])


def test_only_the_default_learning_rate_is_lowered(parent):
    old = banach.load(parent)
    spec = banach.load_spec(parent.parent / "spec.json", ["training={}"])
    rate = spec.training.learning_rate
    for changes, expected in (({"epochs": 2}, rate / 20), ({"learning_rate": rate}, rate)):
        tuned = inherited(spec.with_training(**changes), old.spec, old.operator.sampling)
        assert tuned.training.learning_rate == pytest.approx(expected)


def test_the_parent_s_own_folder_is_refused(cli, parent):
    spec = parent.parent / "spec.json"
    result = cli("train", spec, "--from", parent, "--out", f"{parent}/.", "--overwrite", status=2)
    assert "never changes" in result.stderr
    with pytest.raises(banach.BanachError, match="never changes"):
        banach.train(spec, parent, start=banach.load(parent), overwrite=True)
    assert json.loads((parent / "resolved-spec.json").read_text())["training"]["parent"] is None


def test_new_data_are_matched_with_the_parent_s_labels():
    xarray = pytest.importorskip("xarray")

    def labelled(units):
        return tuple(
            xarray.DataArray(side, {"x": circle(8)}, ("case", "x"), attrs={"units": units})
            for side in heat_pairs(10, circle(8))
        )

    spec = {"input": CIRCLE, **RIDGE}
    old = banach.train(spec, data=labelled("K"))
    with pytest.raises(banach.BanachError, match="degC"):
        banach.train(spec, data=labelled("degC"), start=old)
    # A new closed-form fit would forget all that the parent learnt.
    with pytest.raises(banach.BanachError, match="cannot be fine-tuned"):
        banach.train(spec, data=labelled("K"), start=old)
