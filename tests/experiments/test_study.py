import json

import numpy as np
import pytest
from matplotlib.image import imread

from banach.tools.experiments.rates import Estimate, fit_scaling, training_bound
from support import circle, heat_pairs, write_problem

COSTS = np.repeat([50.0, 100, 200, 400, 800], 2)


def scattered(errors, seed=0):
    return errors * np.exp(0.03 * np.random.default_rng(seed).standard_normal(len(errors)))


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
    assert imread(found["plot"]).std() > 0

    written = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("weights.safetensors")}
    again = cli(*command, "--vary=training.samples=50,100,200,400,5000", status=1)
    assert written == {path: path.stat().st_mtime_ns for path in written}
    assert "An error of 0.002 needs training.samples" in again.stdout
    assert "failed: 5000, seed 0" in again.stderr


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
