import json

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

import banach
from banach.tools.experiments.rates import Estimate, fit_scaling, rises, training_bound
from support import circle, heat_pairs, write_problem

COSTS = np.repeat([50.0, 100, 200, 400, 800], 2)


def scattered(errors, seed=0):
    return errors * np.exp(0.03 * np.random.default_rng(seed).standard_normal(len(errors)))


@pytest.mark.slow
def test_the_rates_interval_covers_the_truth_as_often_as_it_says():
    fits = [fit_scaling(COSTS, scattered(3 * COSTS**-0.7, seed))[0] for seed in range(150)]
    assert 0.88 < np.mean([fit.rate.low < 0.7 < fit.rate.high for fit in fits]) < 1
    assert {fit.growth for fit in fits} == {"algebraic"}


def test_a_power_law_is_extended_to_its_target():
    curve = fit_scaling(COSTS, scattered(3 * COSTS**-0.7))[1]
    needed = Estimate.of(curve.costs_of(3 * 3000**-0.7))
    assert needed.low < 3000 < needed.high < 1.6 * needed.low


def test_a_floor_is_found_and_not_passed():
    scaling, curve = fit_scaling(COSTS, scattered(np.hypot(3 / COSTS, 0.01)))
    assert (scaling.growth, scaling.floor.value) == (
        "faster than algebraic",
        pytest.approx(0.01, 0.1),
    )
    assert np.isinf(curve.costs_of(0.005)[0])
    assert curve.costs_of(0.012)[0] == pytest.approx(3 / np.sqrt(0.012**2 - 0.01**2), rel=0.3)


def test_an_exponential_cost_and_a_useless_one_are_told_from_a_power_law():
    costs = np.geomspace(10, 1e5, 5)
    assert fit_scaling(costs, np.log(costs) ** -2)[0].growth == "faster than algebraic"
    assert fit_scaling(COSTS, scattered(np.ones(10)))[0].growth == "no gain"


def test_a_training_error_that_has_stopped_falling_is_a_floor():
    assert training_bound(COSTS, np.full(10, 0.2)).errors_at(1e9) == pytest.approx([0.2])
    assert training_bound(COSTS, 1 / COSTS).costs_of(1e-4) == pytest.approx([1e4])


@pytest.mark.slow
def test_regression_on_noisy_data_has_the_rate_one_half_and_a_repeat_resumes(cli, tmp_path):
    stages = dict.fromkeys(("encoder", "decoder"), {"kind": "fourier", "terms": 7})  # noqa: RUF024
    data = {"output_noise": 0.1}
    spec = write_problem(tmp_path, *heat_pairs(1200, circle(16)), data=data, **stages)
    command = ["study", spec, "--out", tmp_path / "study", "--target=2e-3", "--seeds=2"]
    found = json.loads(cli(*command, "--vary=training.samples=50,100,200,400", "--json").stdout)
    assert found["scaling"]["rate"]["value"] == pytest.approx(0.5, abs=0.12)
    # Seven coefficients for each of seven of the sixteen directions that the noise fills.
    assert found["forecast"]["error"]["value"] == pytest.approx(0.1 * (49 / 16 / 1600) ** 0.5, 0.4)
    assert found["forecast"]["needed"]["value"] > 1600
    has_line = (abs(imread(found["plot"])[..., :3] - to_rgb("C0")) < 0.02).all(axis=-1)
    rows, columns = np.nonzero(has_line)
    assert np.corrcoef(columns, rows)[0, 1] > 0.9  # it falls from left to right

    written = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("weights.safetensors")}
    again = cli(*command, "--vary=training.samples=50,100,200,400,5000", status=1)
    assert written == {path: path.stat().st_mtime_ns for path in written}
    assert "An error of 0.002 needs training.samples" in again.stdout
    assert "failed: 5000, seed 0" in again.stderr


@pytest.mark.slow
def test_a_decoder_that_is_too_small_makes_the_target_unreachable(cli, tmp_path):
    decoder = {"kind": "pca", "components": 3}
    spec = write_problem(tmp_path, *heat_pairs(600, circle(16)), decoder=decoder)
    options = ["--vary=training.samples=50,100,200,400", "--target=1e-3", "--seeds=1"]
    command = ["study", spec, "--out", tmp_path / "study", *options]
    assert "unreachable" in cli(*command).stdout
    assert "needs training.samples = 50 " in cli(*command, "--target=0.99").stdout
    write_problem(tmp_path, *heat_pairs(600, circle(16), seed=1), decoder=decoder)
    assert "not the data that the model was trained on" in cli(*command, status=1).stderr


def test_values_that_are_no_numbers_get_a_table_and_no_rate(cli, tmp_path):
    vary = "--vary=approximator=linear,{kind: kernel, centres: 8}"
    result = cli("study", write_problem(tmp_path), "--out", tmp_path, vary, "--seeds=1")
    assert all(text in result.stdout for text in ("linear", "kernel", "A rate needs"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--vary=encoder.components"], "expected KEY=V1,V2"),
        (["--vary=encoder.component=1,2"], "did you mean"),
        (["--vary=encoder.components=4,4"], "found one twice"),
        (["--vary=encoder.components=4,8", "--vary=decoder.components=4"], "the same number"),
        (["--vary=encoder.components=4,8", "--target=0.1"], "3 or more"),
        (["--vary=encoder.components=4,8,16", "--target=0"], "above 0"),
    ],
)
def test_a_mistake_is_refused_before_any_training(cli, tmp_path, options, message):
    assert message in cli("study", "kernel", "--out", tmp_path / "o", *options, status=2).stderr
    assert not (tmp_path / "o").exists()


@pytest.mark.parametrize(
    "errors", [[0.5, 0.1, 0.02, 0.1, 0.9], [1, 0.1, 0.01, 0.001, 0.002], [0.1, 0.2, 0.3, 0.4, 0.5]]
)
def test_an_error_that_rises_is_told_from_scatter(errors):
    assert rises(COSTS, scattered(np.repeat(errors, 2)))
    for steady in (np.ones(10), 3 / COSTS, np.hypot(3 / COSTS, 0.02)):
        assert not any(rises(COSTS, scattered(steady, seed)) for seed in range(10))


@pytest.mark.slow
def test_a_u_shaped_sweep_has_no_rate_and_reads_its_data_once(cli, tmp_path, monkeypatch):
    """Too little ridge fits the noise, and too much shrinks the map."""
    inputs, outputs = heat_pairs(40, circle(32))
    inputs += 0.2 * np.random.default_rng(1).standard_normal(inputs.shape)
    spec = write_problem(tmp_path, inputs, outputs, encoder={"kind": "pca", "components": 30})
    source, reads = type(banach.load_spec(spec).data), []

    def counted(self, problem, read=source.training_pairs):
        reads.append(problem)
        return read(self, problem)

    monkeypatch.setattr(source, "training_pairs", counted)
    options = ["--vary=approximator.ridge=1e-8,1e-2,1,100", "--target=1e-3", "--seeds=1"]
    text = cli("study", spec, "--out", tmp_path / "study", *options).stdout
    assert "There is no rate" in text
    assert "at approximator.ridge = 0.01." in text
    assert "interval" not in text
    found = json.loads((tmp_path / "study/study.json").read_text())
    assert (found["scaling"], found["forecast"], len(reads)) == (None, None, 1)


def test_the_results_do_not_replace_the_spec(cli, tmp_path):
    spec = write_problem(tmp_path).rename(tmp_path / "study.json")
    result = cli("study", spec, "--out", tmp_path, "--vary=encoder.components=4,8", status=2)
    assert "is also an input" in result.stderr


def test_a_study_gives_validation_errors_that_no_test_pair_enters(tmp_path):
    inputs, outputs = heat_pairs(10, circle(32), seed=1)
    np.savez(tmp_path / "test.npz", a=inputs, u=-outputs)
    test = {"input": {"file": "test.npz", "key": "a"}, "output": {"file": "test.npz", "key": "u"}}
    spec = write_problem(tmp_path, data={"test": test})
    few, enough = banach.study(spec, {"encoder.components": [2, 8]}, tmp_path, seeds=1).settings
    assert enough.error == pytest.approx(2, rel=1e-3)
    assert enough.validation_errors[0] < 1e-3 < 0.3 < few.validation_errors[0]


def test_a_closed_forms_validation_error_sees_the_noise_and_numpys_numbers_are_taken(tmp_path):
    vary = {"data.output_noise": np.array([0.01, 1.0]), "training.samples": np.array([30, 31])}
    quiet, noisy = banach.study(write_problem(tmp_path), vary, tmp_path / "runs", seeds=1).settings
    assert noisy.validation_errors[0] > 20 * quiet.validation_errors[0] > 0.01
