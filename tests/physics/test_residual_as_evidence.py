"""The residual in `train`, `evaluate`, `report` and `predict`, and the check on solved pairs."""

import json
import logging

import numpy as np
import pytest
import xarray as xr

import banach
from banach import BanachError
from banach.model.datasets import training_pairs
from banach.model.mistyped import check_pairs_obey
from support import relative

WAVES = np.pi * np.arange(1, 4)[:, None]
STAGES = {
    "encoder": {"kind": "sensors", "points": 8},
    "approximator": {"kind": "mlp", "width": 16, "layers": 1},
    "decoder": {"kind": "trunk", "terms": 8},
}
ROD = {
    "input": {"domain": {"x": [0, 1]}, "channels": ["g"]},
    "output": {"channels": ["u"]},
    "physics": {"equations": "-u_xx = g", "conditions": {"boundary": "u = 0"}},
    **STAGES,
}


def rods(count, seed=0):
    """Sources, and the solutions of −u'' = g."""
    amplitudes = np.random.default_rng(seed).standard_normal((count, 3))
    waves = np.sin(WAVES * np.linspace(0, 1, 33))
    return amplitudes @ waves, amplitudes @ (waves / WAVES**2)


@pytest.fixture(scope="module")
def trained(cli, tmp_path_factory):
    """The folder of a poor model that saw no solved pair, and what `train` printed."""
    folder = tmp_path_factory.mktemp("rod")
    np.save(folder / "g.npy", rods(30)[0])
    data = {"kind": "files", "input": {"file": "g.npy"}}
    (folder / "spec.json").write_text(json.dumps(ROD | {"data": data, "training": {"epochs": 30}}))
    return folder / "model", cli("train", folder / "spec.json", "--out", folder / "model").stdout


@pytest.mark.slow
def test_with_no_truth_it_is_never_called_an_error(cli, trained):
    model, printed = trained
    assert "residual" in printed
    assert "error" not in printed.lower()
    score = json.loads(cli("evaluate", model, "--json").stdout)
    assert len(score["residuals"]) == score["samples"] == 6
    assert "relative_l2" not in score
    cli("report", model)
    text = (model / "report.html").read_text().partition("<details>")[0]
    assert "Test residual" in text
    assert "error " not in text.lower()


@pytest.mark.slow
def test_what_needs_truth_says_so(cli, trained):
    model, _ = trained
    assert "no solved pair" in cli("diagnose", model, status=2).output
    with pytest.raises(BanachError, match="no solved pair"):
        banach.load(model).interval()
    assert banach.load(model).export(model, formats="stablehlo")


@pytest.mark.slow
def test_predict_gives_each_residual_and_refines(cli, trained, tmp_path):
    sources, truth = rods(3, seed=1)
    np.save(tmp_path / "new.npy", sources)
    arguments = ("predict", trained[0], "--input", tmp_path / "new.npy", "--out", tmp_path / "u.nc")
    printed = json.loads(cli(*arguments, "--json").stdout)
    plain = xr.load_dataset(tmp_path / "u.nc")
    np.testing.assert_allclose(plain["residual"], printed["residuals"], rtol=1e-6)
    # For diffusion, the residual is the distance to the solution over the prediction's size.
    distances = [relative(*pair) for pair in zip(truth, plain["u"].values, strict=True)]
    np.testing.assert_allclose(plain["residual"], distances, rtol=0.15)

    cli(*arguments, "--refine")
    refined = xr.load_dataset(tmp_path / "u.nc")
    assert relative(refined["u"], truth) < 1e-3 < relative(plain["u"], truth) / 10
    assert (refined["residual"] < plain["residual"] / 10).all()
    assert "interval" in cli(*arguments, "--refine", "--interval", 0.9, status=2).output


@pytest.mark.slow
def test_with_test_outputs_it_stands_beside_the_error(trained, tmp_path):
    sources, truth = rods(5, seed=2)
    np.savez(tmp_path / "test.npz", g=sources, u=truth)
    files = {
        side: {"file": str(tmp_path / "test.npz"), "key": key}
        for side, key in (("input", "g"), ("output", "u"))
    }
    model = banach.load(trained[0], [f"data.test={json.dumps(files)}"])
    score = model.evaluate()
    assert score.relative_l2 == pytest.approx(
        relative_errors(model.predict(sources), truth), rel=0.01
    )
    assert score.residuals == pytest.approx(model.residuals(sources), rel=1e-3)
    assert "Residual and error" in model.report().html


def relative_errors(found, truth):
    return np.mean([relative(*pair) for pair in zip(found, truth, strict=True)])


def check_heat(folder, equation, shape, conditions=(), **keys):
    """Test the physics on exact solutions of u_t = 0.05 u_xx, on a grid of `shape`."""
    t, x = np.meshgrid(*(np.linspace(0, 1, count) for count in shape), indexing="ij")
    waves = np.pi * np.array([1, 2, 7])[:, None, None]
    modes = np.sin(waves * x) * np.exp(-0.05 * waves**2 * t)
    outputs = np.tensordot(np.random.default_rng(0).standard_normal((8, 3)), modes, 1)
    np.savez(folder / "heat.npz", g=outputs[:, 0], u=outputs)
    conditions = {"t_min": "u = g", "boundary": "u = 0"} | dict(conditions)
    spec = ROD | {
        "output": {"domain": {"t": [0, 1], "x": [0, 1]}, "channels": ["u"]},
        "physics": {"equations": equation, "conditions": conditions, **keys},
        "data": {
            "kind": "files",
            "input": {"file": folder / "heat.npz", "key": "g", "axes": ["sample", "x"]},
            "output": {"file": folder / "heat.npz", "key": "u"},
        },
    }
    spec = banach.load_spec(spec)
    check_pairs_obey(spec, training_pairs(spec))


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(33, 40), (9, 11), (11, 64), (3, 32)])
def test_true_pairs_raise_no_alarm_on_any_grid(tmp_path, caplog, shape):
    with caplog.at_level(logging.WARNING):
        check_heat(tmp_path, "u_t = 0.05*u_xx", shape)
    assert not caplog.records


@pytest.mark.slow
def test_a_mistyped_equation_is_reported(tmp_path, caplog):
    with pytest.raises(BanachError, match=r"physics\.equations\.0: .*probably mistyped"):
        check_heat(tmp_path, "u_t = 0.5*u_xx", (33, 40))
    check_heat(tmp_path, "u_t = 0.06*u_xx", (33, 40))
    assert "probably mistyped" in caplog.text


def test_a_mistyped_condition_is_reported(tmp_path):
    with pytest.raises(BanachError, match=r"conditions\.x_max: .*x_max: u"):
        check_heat(tmp_path, [], (9, 11), {"x_max": "u = t"})
