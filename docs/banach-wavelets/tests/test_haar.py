import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from banach_wavelets import HaarDecoder, HaarEncoder

import banach
from banach.testing import SPACES, assert_laws

SPEC = Path(__file__).parents[1] / "burgers-haar.yaml"


@pytest.mark.parametrize("space", SPACES[:2])
def test_laws(space):
    assert_laws(HaarEncoder(levels=3), HaarDecoder(levels=4), space=space)


def test_it_validates_checks_trains_and_reloads(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "banach", *arguments, "--json"]
        return json.loads(subprocess.check_output(command))

    assert run("validate", SPEC)["valid"]
    assert "haar" in run("schema")["$defs"]["encoder"]["then"]["enum"]
    assert run("check", SPEC)["passed"]
    score = run("train", SPEC, "--out", tmp_path)
    assert score["relative_l2"] < score["mean_baseline"] / 5
    assert "banach-wavelets" in json.loads((tmp_path / "manifest.json").read_text())["plugins"]
    assert banach.evaluate(tmp_path).relative_l2 == pytest.approx(score["relative_l2"])
    assert banach.load(tmp_path).predict(np.zeros(100), resolution=33).shape == (33,)
