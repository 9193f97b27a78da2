"""A stage's predictor: its notes and further results, in Python and in every format."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import banach
from banach import BanachError, RefusalError
from banach.operator import Answer, Paths, Predictor
from banach_plugins.hamilton_jacobi.decoders.settings import Viscosity
from support import CIRCLE, RIDGE, circle, heat_pairs

SPEC = {
    "input": {"domain": {"x": [0, 1], "y": [0, 2]}},
    "data": {"kind": "hamilton-jacobi", "hamiltonian": "p_x", "initial": "x", "resolution": 4},
}


@dataclass(frozen=True)
class Drift(Predictor):
    """Gives the input's largest value, plus x times the time."""

    extras = ("height",)
    has_own_input = True

    def answer(self, operator, function, query, question):
        top = 100.0 if function is None else float(function.values.max())
        if top < 0:
            raise RefusalError("it is negative", hint="negate it")
        x, y = query.coordinates
        return [
            Answer(
                (top + time * x)[None],
                dict.fromkeys(question.extras, y),
                {"method": f"drift\x1b {time:g}", "error_estimate": top * time},
                "mind the gap" if top == 3 else "",
            )
            for time in question.times or (1.0,)
        ]

    def paths(self, operator, function, query):
        return Paths({"x": np.outer(query.coordinates[0], [1, 0.5, np.nan])}, {"method": "halving"})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Viscosity, "predictor", lambda self, site: Drift())
        folder = tmp_path_factory.mktemp("solver") / "model"
        banach.train(SPEC, folder, quiet=True)
        yield folder


def inputs(*tops):
    return np.multiply.outer(np.array(tops, float), np.ones((3, 5)))


def test_further_results_follow_the_inputs_labels(folder, caplog):
    coordinates = {"case": ["a", "b"], "y": np.linspace(2, 0, 5), "x": np.linspace(0, 1, 3)}
    given = xr.DataArray(inputs(2, 3).transpose(0, 2, 1), coordinates)
    model = banach.load(folder)
    result = model.solve(given, times=[2, -1], extras="height")
    assert abs(result.height - given.y).max() == 0
    assert abs(result.output - given - result.time * given.x).max() == 0
    assert result.error_estimate.sel(case="b").values.tolist() == [6, -3]
    assert "mind the gap" in caplog.text
    assert model.predict(given).attrs["error_estimate"] == 3
    assert model.predict(inputs(1, 2), times=[1, 2, 3]).shape == (2, 3, 3, 5)


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".nc", ".h5", ".mat", ".zarr", ".csv"])
def test_predict_prints_and_writes_the_notes(folder, cli, tmp_path, suffix):
    np.save(tmp_path / "u0.npy", inputs(1, 2))
    out = tmp_path / f"u{suffix}"
    options = ["--input", tmp_path / "u0.npy", "--times", "1,2*2", "--with", "height"]
    printed = cli("predict", folder, *options, "--out", out).output
    assert "Method: drift\\x1b 1; drift\\x1b 4\nError estimate: 8" in printed
    if suffix == ".npy":
        assert np.load(out).shape == (2, 2, 3, 5)
        assert np.load(tmp_path / "u.extras.npz")["error_estimate"].tolist() == [[1, 4], [2, 8]]
    elif suffix == ".nc":
        assert xr.load_dataset(out).method[1, 1] == "drift\x1b 4"
    elif suffix == ".csv":
        table = pd.read_csv(out)
        assert (table.height == table.y).all()


def test_the_specs_own_input_needs_no_file(folder, cli, tmp_path):
    result = json.loads(cli("predict", folder, "--out", tmp_path / "u.npy", "--json").stdout)
    assert (result["shape"], result["notes"]["error_estimate"]) == ([4, 4], 100)
    (tmp_path / "starts.csv").write_text("y,x\n2,0.5\n1,1\n")
    cli(
        "predict",
        folder,
        "--paths",
        "--points",
        tmp_path / "starts.csv",
        "--out",
        tmp_path / "p.csv",
    )
    np.testing.assert_equal(
        pd.read_csv(tmp_path / "p.csv").x.values, [0.5, 0.25, np.nan, 1, 0.5, np.nan]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"extras": ["hight"]}, "did you mean 'height'"),
        ({"times": [1, 1]}, "times that all differ"),
        ({"times": [np.nan]}, "finite times"),
        ({"inputs": inputs(1, -1)}, "sample 1: it is negative"),
    ],
)
def test_a_faulty_question_is_refused(folder, options, message):
    with pytest.raises(BanachError, match=message):
        banach.load(folder).solve(**options)


def test_a_model_with_no_predictor_refuses_other_times():
    pairs = heat_pairs(10, circle(8))
    model = banach.train({"input": CIRCLE, **RIDGE}, data=pairs, quiet=True)
    with pytest.raises(BanachError, match="expected a model that solves an equation"):
        model.predict(pairs[0], times=[1])
