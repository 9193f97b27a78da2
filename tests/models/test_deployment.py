import json

import numpy as np
import pytest

import banach
from support import circle, heat_pairs, write_problem


def noisy_pairs(count, seed):
    inputs, outputs = heat_pairs(count, circle(16), seed)
    return inputs, outputs + 0.05 * np.random.default_rng([seed, 1]).standard_normal(outputs.shape)


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("noisy")
    banach.train(
        write_problem(folder, *noisy_pairs(2000, 0), training={"calibration": 0.5}),
        folder / "model",
    )
    return folder / "model"


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_fresh_samples_at_their_level(cli, noisy, tmp_path, level):
    inputs, outputs = noisy_pairs(3000, 1)
    np.save(tmp_path / "a.npy", inputs)
    cli(
        "predict",
        noisy,
        "--input",
        tmp_path / "a.npy",
        "--out",
        tmp_path / "u.npy",
        "--interval",
        level,
    )
    lower, upper = (np.load(tmp_path / f"u.{end}.npy") for end in ("lower", "upper"))
    assert np.mean(((lower <= outputs) & (outputs <= upper)).all(axis=1)) == pytest.approx(
        level, abs=0.05
    )


def test_a_level_that_the_data_cannot_vouch_for_is_refused(noisy):
    with pytest.raises(banach.BanachError, match="needs 9999 calibration samples, found 800"):
        banach.load(noisy).interval(0.9999)


def test_inputs_unlike_the_data_are_flagged_and_finer_ones_are_not(cli, noisy, tmp_path):
    inputs = heat_pairs(200, x := circle(50), seed=2)[0]
    inputs[3] *= 10
    inputs[5] += 0.5 * np.sin(6 * x)
    inputs[7] += 1
    np.save(tmp_path / "a.npy", inputs)
    result = cli(
        "predict", noisy, "--input", tmp_path / "a.npy", "--out", tmp_path / "u.npy", "--json"
    )
    assert json.loads(result.stdout)["unusual_samples"] == [3, 5, 7]
    assert "unlike the training data" in result.stderr
