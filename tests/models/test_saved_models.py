import json
import shutil

import jax
import numpy as np
import pytest

import banach
from support import TINY_FNO, circle, heat_pairs, relative, write_problem


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Heat flow, fitted to rounding. Its data are then deleted."""
    folder = tmp_path_factory.mktemp("trained")
    banach.train(write_problem(folder, *heat_pairs(40, circle(64))), folder / "model")
    (folder / "pairs.npz").unlink()
    return folder / "model"


@pytest.fixture
def model(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "model")


@pytest.mark.parametrize(
    ("options", "where"),
    [
        ([], circle(50)),
        (["--resolution", "131"], circle(131)),
        (["--points", "p.npy"], [0.1, 6.2, 3]),
    ],
    ids=["the input's grid", "another grid", "points"],
)
def test_predict_answers_anywhere_without_the_data(cli, model, monkeypatch, options, where):
    monkeypatch.chdir(model.parent)
    np.save("a.npy", heat_pairs(3, circle(50), seed=1)[0])
    np.save("p.npy", where)
    cli("predict", model, "--input", "a.npy", "--out", "u.npy", *options)
    assert relative(np.load("u.npy"), heat_pairs(3, np.array(where), seed=1)[1]) < 1e-5


def test_predict_does_not_write_over_its_input(cli, model):
    np.save(path := model.parent / "a.npy", np.ones(8))
    assert "also an input" in cli("predict", model, "--input", path, "--out", path, status=2).stderr


def test_a_loaded_operator_works_under_jit_vmap_and_grad(model):
    operator, x = banach.load(model), circle(64)
    inputs, outputs = heat_pairs(3, x, seed=1)
    assert relative(jax.jit(jax.vmap(operator))(inputs), outputs) < 1e-5
    assert relative(jax.jit(operator)(inputs[0]), outputs[0]) < 1e-5
    slope = jax.grad(lambda point: operator(np.sin(x), points=point[None])[0])(np.float32(1))
    assert slope == pytest.approx(np.exp(-0.1) * np.cos(1), rel=1e-3)


def edit_manifest(model, **changes):
    path = model / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def flip_last_byte(path):
    content = path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))


ABSENT = {"banach-wavelets": {"version": "2.0", "components": [["encoder", "wavelet"]]}}


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda model: flip_last_byte(model / "weights.safetensors"), "does not match its hash"),
        (lambda model: (model / "resolved-spec.json").unlink(), "resolved-spec.json is missing"),
        (lambda model: (model / "manifest.json").write_text("{"), "not a valid manifest"),
        (lambda model: edit_manifest(model, input_shape=[9]), "weights do not fit"),
        (lambda model: edit_manifest(model, format_version=99), "newer Banach"),
        (lambda model: edit_manifest(model, plugins=ABSENT), "install banach-wavelets"),
        (shutil.rmtree, "not a saved model"),
    ],
)
def test_a_model_that_cannot_be_opened_says_why(cli, model, harm, cause):
    harm(model)
    assert cause in cli("evaluate", model, status=2).stderr


def test_a_model_is_replaced_only_when_asked(cli, model, tmp_path):
    spec, before = write_problem(tmp_path), (model / "weights.safetensors").read_bytes()
    assert "--overwrite" in cli("train", spec, "--out", model, status=2).stderr
    assert "different run" in cli("train", spec, "--out", model, "--resume", status=2).stderr
    assert (model / "weights.safetensors").read_bytes() == before
    (model / "model.onnx").touch()
    cli("train", spec, "--out", model, "--overwrite")
    assert not (model / "model.onnx").exists()
    assert banach.load(model).sampling.input.shape == (32,)


def test_evaluate_needs_true_outputs_at_the_resolution_asked_for(cli, tmp_path):
    banach.train(write_problem(tmp_path), model := tmp_path / "model")
    result = json.loads(
        cli("evaluate", model, "--resolution=32", "--resolution=16", "--json").stdout
    )
    assert [each["resolution"] for each in result["by_resolution"]] == [[32], [16]]
    assert result["relative_l2"] < 1e-5 < 0.9 < result["mean_baseline"]
    assert "does not contain" in cli("evaluate", model, "--resolution=64", status=2).stderr


@pytest.mark.slow
def test_three_dimensions_and_several_channels_compile_train_and_predict(cli, tmp_path):
    inputs = np.random.default_rng(0).standard_normal((12, 6, 5, 7, 2))
    box = {"domain": {name: [0, 1] for name in "xyz"}, "periodic": ["y"], "channels": 2}
    stages = TINY_FNO | {"approximator": {"kind": "fno", "modes": 1, "layers": 1}}
    spec = write_problem(
        tmp_path,
        inputs,
        inputs[..., [0, 1, 1]] ** 2,
        input=box,
        output={"channels": 3},
        training={"epochs": 1},
        **stages,
    )
    lift, fourier, project = 7 * 6, 7 * 6 + 3 * 3 * 2 * 6 * 6 * 2, 7 * 8 + 9 * 3
    report = json.loads(cli("compile", spec, "--json").stdout)
    assert report["parameters"] == lift + fourier + project
    assert report["flops"] > 2 * 210 * (6 * 6 + 6 * 6 + 6 * 8 + 8 * 3)
    operator = banach.train(spec, tmp_path / "model")
    assert operator.predict(inputs[:2], resolution=(4, 9, 5)).shape == (2, 4, 9, 5, 3)
