import base64
import io
import json
from html.parser import HTMLParser

import numpy as np
import onnxruntime
import pytest
from matplotlib.image import imread

import banach
from support import CIRCLE, TINY_FNO, circle, heat_pairs, relative, write_problem

HOSTILE = '<script>alert("$\\frac$")</script>'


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


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_self_contained_and_keeps_names_as_text(cli, tmp_path):
    inputs, outputs = heat_pairs(40, circle(32))
    spec = write_problem(
        tmp_path,
        inputs,
        np.stack([outputs, -outputs], -1),
        output={"channels": [HOSTILE, "v"]},
        training={"epochs": 3},
        **TINY_FNO,
    )
    banach.train(spec, model := tmp_path / "<b>model")
    errors = json.loads(cli("report", model, "--json").stdout)
    assert errors["linear_baseline"] < 1e-8 < errors["relative_l2"]

    page = Page(model / "report.html")
    assert not {"script", "b"} & page.tags
    assert all(
        text in page.text
        for text in (
            HOSTILE,
            "<b>model",
            "Learning curves",
            "by resolution",
            "by frequency",
            "Worst case",
        )
    )
    for link in page.links:
        assert (
            imread(io.BytesIO(base64.b64decode(link.removeprefix("data:image/png;base64,")))).std()
            > 0
        )


@pytest.mark.parametrize(
    "stages",
    [
        TINY_FNO | {"data": {"symmetries": ["shift"]}},
        {
            "encoder": {"kind": "sensors", "points": 12},
            "approximator": {"kind": "mlp", "layers": 1, "width": 8},
            "decoder": {"kind": "trunk", "layers": 1},
        },
    ],
    ids=["fno", "deeponet"],
)
def test_an_export_gives_the_models_answer_in_physical_units(cli, tmp_path, stages):
    inputs, outputs = heat_pairs(20, circle(16))
    training = {"epochs": 2, "optimizer": "adamw"}
    spec = write_problem(
        tmp_path, 1000 + 50 * inputs, outputs / 100, input=CIRCLE, training=training, **stages
    )
    operator = banach.train(spec, model := tmp_path / "model")
    assert json.loads(cli("export", model, "--resolution=25", "--json").stdout).keys() == {
        "stablehlo",
        "onnx",
    }

    new = (1000 + 50 * heat_pairs(5, circle(25), seed=1)[0]).astype(np.float32)
    (found,) = onnxruntime.InferenceSession(model / "model.onnx").run(None, {"input": new})
    assert relative(found, operator.predict(new)) < 1e-5


def test_a_stage_that_a_format_cannot_express_is_named(cli, tmp_path):
    small = [
        "encoder.points=16",
        "data.samples=2",
        "approximator=exact-flow",
        "training.calibration=0",
    ]
    banach.train(banach.load_spec("pendulum", small), tmp_path)
    assert (
        "the encoder 'characteristics'"
        in cli("export", tmp_path, "--format=stablehlo", status=2).stderr
    )
    assert not list(tmp_path.glob("model.*"))
