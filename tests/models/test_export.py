import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import banach
from banach.model.export.formats import FORMATS
from support import CIRCLE, TINY_FNO, circle, heat_pairs, relative, write_problem

DEEPONET = {
    "encoder": {"kind": "sensors", "points": 12},
    "approximator": {"kind": "mlp", "layers": 1, "width": 8},
    "decoder": {"kind": "trunk", "layers": 1},
}
DOUBLE = {"hardware": {"precision": "float64"}}


def run_onnx(file, inputs):
    return onnxruntime.InferenceSession(file).run(None, {"input": inputs})[0]


@pytest.mark.parametrize(
    "stages",
    [
        pytest.param(TINY_FNO | {"data": {"symmetries": ["shift"]}}, id="fno"),
        pytest.param(DEEPONET, id="deeponet", marks=pytest.mark.slow),
    ],
)
def test_the_files_give_the_models_answer_without_banach(cli, tmp_path, stages):
    inputs, outputs = heat_pairs(20, circle(16))
    training = {"epochs": 2, "optimizer": "adamw"}
    spec = write_problem(
        tmp_path, 1000 + 50 * inputs, outputs / 100, input=CIRCLE, training=training, **stages
    )
    model = banach.train(spec, folder := tmp_path / "model")
    exports = json.loads(cli("export", folder, "--resolution=25", "--json").stdout)
    assert exports.keys() == {"stablehlo", "onnx"}

    new = (1000 + 50 * heat_pairs(5, circle(25), seed=1)[0]).astype(np.float32)
    assert relative(run_onnx(folder / "model.onnx", new), model.predict(new)) < 1e-5

    np.save(tmp_path / "a.npy", new)
    script = Path(__file__).with_name("run_stablehlo.py")
    arguments = [folder / "model.mlirbc", tmp_path / "a.npy", tmp_path / "u.npy"]
    subprocess.run([sys.executable, script, *arguments], check=True)
    assert relative(np.load(tmp_path / "u.npy"), model.predict(new)) < 1e-5


def test_a_float64_model_takes_float32_unless_that_changes_its_answers(cli, tmp_path):
    inputs, outputs = heat_pairs(40, circle(16))
    two = np.stack([outputs, 5 - outputs], -1)
    for offset, expected in ((0, "float32"), (1e6, "float64")):
        spec = write_problem(
            tmp_path, inputs + offset, two, output={"channels": ["u", "v"]}, **DOUBLE
        )
        banach.train(spec, folder := tmp_path / expected)
        text = " ".join(cli("export", folder, "--format=onnx").stdout.split())
        assert f"input {expected} (any, 16) (sample, x)" in text
        assert "output float64 (any, 16, 2) (sample, x, channel) u, v" in text
        found = run_onnx(folder / "model.onnx", (inputs + offset).astype(expected))
        assert relative(found, two) < 1e-6
    model = banach.load(tmp_path / "float32")
    export = model.export(tmp_path / "new", formats="stablehlo", input_type="float64")["stablehlo"]
    assert (export.input_type, export.output_channels) == ("float64", ["u", "v"])


@pytest.mark.parametrize(
    ("scale", "offset", "precision"),
    [(1e20, 0, "float32"), (1e-25, 0, "float32"), (1e-8, 0, "float32"), (1, 1e7, "float64")],
)
def test_a_converter_that_is_wrong_in_one_field_is_caught(
    tmp_path, monkeypatch, scale, offset, precision
):
    inputs, outputs = heat_pairs(40, circle(16))
    spec = write_problem(
        tmp_path,
        inputs,
        np.stack([outputs, scale * outputs + offset], -1),
        output={"channels": ["u", "p"]},
        hardware={"precision": precision},
    )
    model, sound = banach.train(spec, tmp_path / "model"), FORMATS["stablehlo"]
    assert model.export(tmp_path / "sound", formats="stablehlo")["stablehlo"].difference < 1e-5

    def wrong(function, batch):
        content, loaded = sound.convert(function, batch)
        return content, lambda values: np.asarray(loaded(values)) + np.array([0, 1e-3 * scale])

    monkeypatch.setitem(FORMATS, "stablehlo", replace(sound, convert=wrong))
    with pytest.raises(banach.BanachError, match=r"differs from the model in p by 0\.00\d"):
        model.export(tmp_path / "wrong", formats="stablehlo")
    assert not (tmp_path / "wrong").exists()


def test_a_converter_that_does_not_import_is_not_blamed_on_a_stage(cli, tmp_path, monkeypatch):
    banach.train(write_problem(tmp_path), folder := tmp_path / "model")
    (tmp_path / "jax2onnx.py").write_text("raise ImportError('no name _registry')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "jax2onnx", raising=False)
    result = cli("export", folder, status=2)
    assert "the onnx converter does not work in this environment" in result.stderr
    assert "no name _registry" in result.stderr
    assert "encoder" not in result.stderr
    assert [file.name for file in folder.glob("model.*")] == ["model.mlirbc"]


@pytest.mark.slow
def test_a_stage_that_a_format_cannot_express_is_named(cli, tmp_path):
    small = ["encoder.points=32", "data.samples=2", "approximator=exact-flow"]
    banach.train(banach.load_spec("pendulum", [*small, "training.calibration=0"]), tmp_path)
    result = cli("export", tmp_path, "--format=stablehlo", status=2)
    assert "the encoder 'characteristics'" in result.stderr
    assert not list(tmp_path.glob("model.*"))
