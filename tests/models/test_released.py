import hashlib
import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from released import make, shapes

import banach
from support import relative

FORMAT_1 = Path(__file__).parent / "released" / "format-1"


def record(name):
    return json.loads((FORMAT_1 / f"{name}.json").read_text())


def beside_its_data(name, folder):
    """A copy of a released model, as if it had been trained on the data in `folder`."""
    shapes.write_data(folder)
    model = shutil.copytree(FORMAT_1 / name, folder / "model")
    spec, manifest = model / "resolved-spec.json", model / "manifest.json"
    old = spec.read_bytes()
    spec.write_bytes(old.replace(bytes(shapes.DATA), bytes(folder)))
    hashes = (hashlib.sha256(content).hexdigest() for content in (old, spec.read_bytes()))
    manifest.write_text(manifest.read_text().replace(*hashes))
    return model


@pytest.mark.parametrize("name", make.MODELS)
def test_a_released_model_gives_the_answer_that_it_gave_and_can_be_saved_again(name, tmp_path):
    model = banach.load(FORMAT_1 / name)
    assert relative(model.predict(make.INPUT), np.loadtxt(FORMAT_1 / f"{name}.txt")) < 1e-4
    model.save(tmp_path)
    again = banach.load(tmp_path)
    assert jax.tree.structure(again) == jax.tree.structure(model)
    assert all(map(np.array_equal, jax.tree.leaves(again), jax.tree.leaves(model)))


@pytest.mark.parametrize("name", shapes.SPECS)
def test_a_released_model_of_any_shape_gives_its_answers_and_scores(name, tmp_path):
    model, then = banach.load(beside_its_data(name, tmp_path)), record(name)
    answer, expected = shapes.answer(name, model), np.array(then["answer"])
    np.testing.assert_allclose(answer[~np.isnan(answer)], expected[~np.isnan(answer)], atol=1e-4)
    assert np.isnan(answer).mean() <= 0.1  # only where the masked input has no value

    score = model.evaluate()
    for key in ("relative_l2", "mean_baseline", "median", "worst", "samples"):
        assert getattr(score, key) == pytest.approx(then["score"][key], rel=1e-3)
    steps = [step["relative_l2"] for step in then["score"]["by_step"]]
    assert [step.relative_l2 for step in score.by_step] == pytest.approx(steps, rel=1e-3)
    if name == "trajectories":
        with pytest.raises(banach.BanachError, match="as if a trajectory's steps were independent"):
            model.interval(0.9)
    else:
        assert model.interval(0.9) == pytest.approx(then["half_widths"])
        assert model.calibrate().interval(0.9) == pytest.approx(then["half_widths"], rel=1e-3)


@pytest.mark.slow
def test_a_released_model_weights_a_cloud_equally_when_it_is_called():
    model, data = banach.load(FORMAT_1 / "clouds"), shapes.arrays()
    points = data["own"][2]
    answer = model(1.1 * data["a"][0], input_points=points)
    assert relative(answer, record("clouds")["answer"][0]) < 1e-4


def test_a_released_model_refuses_its_own_data_once_they_have_changed(tmp_path):
    model = beside_its_data("scalars", tmp_path)
    table = np.loadtxt(tmp_path / "beams.csv", delimiter=",", skiprows=1)
    np.savetxt(tmp_path / "beams.csv", table, "%.5g", ",", header="load,length,width", comments="")
    with pytest.raises(banach.BanachError, match="data have changed since training"):
        banach.evaluate(model)


def test_a_released_model_is_the_same_operator_for_other_data(tmp_path):
    """Its `lift` left `coordinates` to the source's symmetries, which files do not have."""
    inputs = np.outer(np.arange(1, 6), make.INPUT)
    outputs = banach.load(FORMAT_1 / "fno").predict(inputs)
    np.savez(file := tmp_path / "pairs.npz", a=inputs, u=2 * outputs)
    sides = f"input: {{file: {file}, key: a}}, output: {{file: {file}, key: u}}"
    score = banach.evaluate(FORMAT_1 / "fno", [f"data={{kind: files, {sides}}}"])
    assert score.relative_l2 == pytest.approx(0.5, rel=1e-4)
