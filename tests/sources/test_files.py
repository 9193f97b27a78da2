import json

import numpy as np
import pytest

import banach
from banach.data import Functions, Pairs
from labelled import EXACT, REGION, files, weather
from support import CIRCLE, circle, grid, heat_pairs, relative, write_problem

INPUTS, OUTPUTS = heat_pairs(40, circle(32))


def spoiled(array, sample, value):
    array = array.copy()
    array[sample, 3] = value
    return array


@pytest.mark.parametrize(
    ("inputs", "outputs", "sections", "cause"),
    [
        (
            spoiled(INPUTS, 7, np.nan),
            OUTPUTS,
            {},
            "data.input: sample 7 (counting from 0) holds NaN",
        ),
        (INPUTS, spoiled(OUTPUTS, 9, np.inf), {}, "sample 9 (counting from 0) holds infinity"),
        (INPUTS, spoiled(OUTPUTS, 9, 1e300), {}, "does not fit in float32"),
        (INPUTS, OUTPUTS[:39], {}, "40 inputs and 39 outputs"),
        (INPUTS, OUTPUTS, {"input": CIRCLE | {"channels": 2}}, "found an array of shape (40, 32)"),
        (INPUTS, OUTPUTS * 1j, {}, "real and imaginary parts as two channels"),
        (INPUTS.astype(object), OUTPUTS, {}, "holds Python objects"),
        (INPUTS, OUTPUTS, {"data": {"input": {"file": "pair.npz"}}}, "did you mean 'pairs.npz'"),
        (INPUTS, OUTPUTS, {"data": {"input": {"file": "pairs.npz", "key": "x"}}}, "are: a, u"),
        (INPUTS, OUTPUTS, {"data": {"input": {"file": "spec.json"}}}, "cannot read"),
        (INPUTS, OUTPUTS, {"hardware": {"platform": "tpu"}}, "no tpu device"),
        (INPUTS, OUTPUTS, {"hardware": {"devices": 64}}, "expected 64"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_data_stop_training_before_anything_is_written(
    cli, tmp_path, inputs, outputs, sections, cause
):
    spec = write_problem(tmp_path, inputs, outputs, **sections)
    message = cli("train", spec, "--out", tmp_path / "model", status=2).stderr
    assert cause in message
    assert not (tmp_path / "model").exists()


def test_stated_axes_give_the_same_model_and_an_ambiguous_input_is_refused(tmp_path):
    stored = {
        side: {"file": "pairs.npz", "key": key, "axes": ["x", "sample"]}
        for side, key in (("input", "a"), ("output", "u"))
    }
    spec = write_problem(tmp_path, np.asfortranarray(INPUTS.T), OUTPUTS.T, data=stored)
    operator = banach.train(spec, tmp_path / "model")
    assert relative(operator.predict(INPUTS[:32].T, axes=["x", "sample"]), OUTPUTS[:32]) < 1e-5
    with pytest.raises(banach.BanachError, match="--axes"):
        operator.predict(INPUTS[:32].T)


def test_copies_of_a_pair_never_straddle_the_test_split(tmp_path):
    twice = (np.tile(side, (2, 1)) for side in (INPUTS, OUTPUTS))
    spec = banach.load_spec(write_problem(tmp_path, *twice))
    training, test = (
        spec.data.training_pairs(spec.problem),
        spec.data.test_pairs(spec.problem, None),
    )
    assert (len(training), len(test)) == (64, 16)
    assert not np.isin(test.fingerprints, training.fingerprints).any()


def test_test_pairs_that_training_saw_are_left_out_of_the_score(cli, tmp_path):
    fresh = heat_pairs(5, circle(32), seed=1)
    np.savez(tmp_path / "t.npz", a=[*fresh[0], *INPUTS[:3]], u=[*fresh[1], *OUTPUTS[:3]])
    test = {"input": {"file": "t.npz", "key": "a"}, "output": {"file": "t.npz", "key": "u"}}
    spec = write_problem(tmp_path, data={"test": test})
    score = json.loads(cli("train", spec, "--out", tmp_path / "model", "--json").stdout)
    assert (score["samples"], score["seen_in_training"]) == (5, 3)


def test_real_boolean_fields_train_and_the_baseline_is_the_known_one(shared_data, tmp_path):
    def files(name):
        path = str(shared_data / "neuralop_darcy" / f"darcy_{name}_16.npz")
        return {"input": {"file": path, "key": "x"}, "output": {"file": path, "key": "y"}}

    spec = {
        "input": {"domain": {"x": [0, 1], "y": [0, 1]}, "grid": "left"},
        "encoder": "pca",
        "approximator": "linear",
        "decoder": "pca",
        "data": {"kind": "files", **files("train"), "test": files("test")},
    }
    banach.train(spec, tmp_path)
    score = banach.evaluate(tmp_path)
    assert score.mean_baseline == pytest.approx(0.487, abs=0.002)
    assert score.relative_l2 < 0.3


@pytest.mark.parametrize(("scale", "offset"), [(1e-4, 101325), (1e-60, 0)])
def test_units_do_not_change_which_pairs_are_held_out(scale, offset):
    values = np.random.default_rng(0).random((30, 1, 2))[np.arange(40) % 30]

    def held_out(values):
        functions = Functions(values, grid(2), cases=np.arange(40))
        return Pairs(functions, functions).split(0.3, seed=0)[1].inputs.cases.tolist()

    assert held_out(scale * values + offset) == held_out(values)


def test_test_files_do_not_inherit_a_slice_of_the_samples_by_any_name(tmp_path):
    weather(40).to_netcdf(tmp_path / "a.nc")
    weather(30, seed=1).to_netcdf(tmp_path / "b.nc")
    training = {"file": tmp_path / "a.nc", "select": {"run": ":12"}}
    test = {"input": {"file": tmp_path / "b.nc", "key": "heat"}}
    test["output"] = test["input"] | {"key": "rise"}
    data = files(training | {"key": "heat"}, training | {"key": "rise"}, test=test)
    spec = banach.load_spec({"input": REGION, **EXACT, "data": data})
    assert len(spec.data.test_pairs(spec.problem, None)) == 30
