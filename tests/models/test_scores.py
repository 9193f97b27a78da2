import json

import numpy as np
import pytest
import xarray as xr

import banach
from banach.cli.output import print_json
from support import CIRCLE, RIDGE, circle, heat_pairs, write_problem

X = circle(16)


def three_channels(count, seed):
    inputs, outputs = heat_pairs(count, X, seed)
    return inputs, np.stack([outputs, inputs, -inputs], axis=-1)


def spoilt(outputs):
    """Truths from which exact answers are off by 1/2 in p, and by 1/√5 in the vector (u, v)."""
    return outputs * [2, 1, 2]


def fitted(pairs, **output):
    spec = {"input": CIRCLE, "output": {"channels": ["p", "u", "v"], **output}, **RIDGE}
    return banach.train(spec, data=pairs, quiet=True)


def test_the_headline_is_the_mean_of_the_fields_errors():
    model = fitted(three_channels(30, 0), vectors={"velocity": ["u", "v"]})
    inputs, outputs = three_channels(10, 1)
    score = model.evaluate((inputs, spoilt(outputs)))
    assert score.by_channel == pytest.approx({"p": 0.5, "u": 0, "v": 0.5}, abs=1e-4)
    assert score.by_field == pytest.approx({"p": 0.5, "velocity": 5**-0.5}, abs=1e-4)
    headline = (0.5 + 5**-0.5) / 2
    assert [score.relative_l2, score.median, score.worst] == pytest.approx([headline] * 3, abs=1e-4)


@pytest.mark.parametrize(
    ("scales", "offsets"),
    [([1, 1, 1], [0, 0, 0]), ([1e5, 1, 1e-3], [1e6, -40, 0]), ([1e20, 1e-25, 1], [0, 0, 0])],
)
def test_the_ratio_to_the_mean_does_not_depend_on_units(scales, offsets):
    inputs, outputs = three_channels(30, 0)
    spec = {"input": CIRCLE, "output": {"channels": 3}, **RIDGE, "data": {"test": 0}}
    model = banach.train(spec, data=(inputs, outputs * scales + offsets), quiet=True)
    new, exact = three_channels(10, 1)
    truth = spoilt(exact)
    score = model.evaluate((new, truth * scales + offsets))

    def error(answer):
        return np.linalg.norm(answer - truth, axis=1).sum(axis=0)

    expected = np.mean(error(exact) / error(outputs.mean(axis=0)))
    assert score.ratio_to_mean == pytest.approx(expected, rel=1e-3)
    if not any(offsets):
        assert score.relative_l2 == pytest.approx(1 / 3, rel=1e-3)


def test_the_ratio_stands_beside_the_headline_wherever_it_is_shown(cli, tmp_path):
    name = "<script>u</script>"
    spec = write_problem(tmp_path, *three_channels(30, 0), output={"channels": [name, "a", "b"]})
    model = banach.train(spec, tmp_path / "model", quiet=True)
    assert "relative L2  ratio to mean" in cli("evaluate", tmp_path / "model").stdout
    assert json.loads(cli("evaluate", tmp_path / "model", "--json").stdout)["ratio_to_mean"] < 1e-4
    assert "ratio to mean" in model.evaluate()._repr_html_()
    for page in (model._repr_html_(), model.evaluate()._repr_html_()):
        assert "&lt;script&gt;u" in page
        assert "<script>" not in page
    assert "pca, linear, pca" in repr(model)
    assert len(repr(model)) < 200


def test_a_test_cloud_is_scored_with_its_own_weights():
    def on_points(x, amplitudes, error=0):
        values = amplitudes[:, None] * (1 + error + 0 * x)
        return amplitudes, xr.DataArray(values, {"x": ("point", x)}, ("sample", "point"))

    spec = {"input": {"domain": {}}, "output": {"domain": {"x": [0, 1]}}, **RIDGE}
    model = banach.train(spec, data=on_points(np.linspace(0, 1, 9), np.arange(1.0, 11)), quiet=True)
    crowded = np.linspace(0, 1, 200) ** 3
    score = model.evaluate(on_points(crowded, np.array([2.5, 3.5]), error=crowded))
    assert score.relative_l2 == pytest.approx((1 / 7) ** 0.5, rel=1e-3)  # ‖x‖ / ‖1 + x‖


def test_given_data_are_scored_at_a_nesting_resolution_unless_their_grid_is_unknown():
    pairs, new = heat_pairs(20, X), heat_pairs(5, circle(64), seed=1)
    model = banach.train({"input": CIRCLE, **RIDGE}, data=pairs, quiet=True)
    score = model.evaluate(new, resolution=32)
    assert (score.resolution, score.samples) == ((32,), 5)
    assert score.relative_l2 < 1e-3

    model = banach.train({"input": CIRCLE | {"grid": "unknown"}, **RIDGE}, data=pairs, quiet=True)
    for options in ({"resolution": 8}, {"data": new}):
        with pytest.raises(banach.BanachError, match="had no coordinates"):
            model.evaluate(**options)


def test_outputs_from_python_have_the_missing_value_of_the_training_files(tmp_path):
    inputs, outputs = heat_pairs(60, X)
    outputs[:, :3] = -50
    stored = {"output": {"file": "pairs.npz", "key": "u", "missing": -50}}
    spec = write_problem(tmp_path, inputs[:40], outputs[:40], data=stored, output={"masked": True})
    assert banach.train(spec, quiet=True).evaluate((inputs[40:], outputs[40:])).relative_l2 < 1e-3


def test_an_infinite_error_is_still_json(capsys):
    print_json({"errors": [0.5, np.inf, np.nan]})
    assert json.loads(capsys.readouterr().out) == {"errors": [0.5, None, None]}
