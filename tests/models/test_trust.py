import json

import numpy as np
import pytest
import xarray as xr

import banach
from banach.model.intervals import conformal_bands
from support import CIRCLE, RIDGE, circle, heat_pairs, write_problem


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


def coverage(bounds, truth):
    _, lower, upper = bounds
    return np.mean(((lower <= truth) & (truth <= upper)).reshape(len(truth), -1).all(axis=1))


@pytest.mark.parametrize(
    ("points", "options", "cause"),
    [
        (32, {}, "do not hold for inputs on a grid of 32"),
        (8, {}, "do not hold for inputs on a grid of 8"),
        (16, {"resolution": 32}, "do not hold on a grid of 32"),
        (16, {"points": [0.0, 0.1]}, "do not hold on 2 points"),
        (16, {"steps": 2}, "one step only"),
    ],
)
def test_an_interval_is_refused_where_it_was_not_calibrated(noisy, points, options, cause):
    with pytest.raises(banach.BanachError, match=cause):
        banach.load(noisy).predict(heat_pairs(2, circle(points))[0], interval=0.9, **options)


def test_an_interval_holds_at_some_of_the_calibrated_points(noisy):
    model, (inputs, outputs) = banach.load(noisy), noisy_pairs(1000, 1)
    assert coverage(model.predict(inputs, interval=0.9, resolution=8), outputs[:, ::2]) > 0.9
    bounds = model.predict(inputs, interval=0.9, points=circle(16)[[5, 3]])
    assert coverage(bounds, outputs[:, [5, 3]]) > 0.9


def test_calibrating_on_another_grid_moves_the_intervals_there(noisy, tmp_path):
    def fine_pairs(seed):
        inputs, outputs = heat_pairs(1000, circle(40), seed)
        return inputs, outputs + 0.2 * np.random.default_rng(seed).standard_normal(outputs.shape)

    banach.load(noisy).calibrate(fine_pairs(5)).save(tmp_path)
    model, (inputs, outputs) = banach.load(tmp_path), fine_pairs(6)
    assert coverage(model.predict(inputs, interval=0.9), outputs) == pytest.approx(0.9, abs=0.04)
    with pytest.raises(banach.BanachError, match="calibrated for inputs on a grid of 40"):
        model.predict(noisy_pairs(2, 1)[0], interval=0.9)


def test_calibration_leaves_out_the_pairs_that_training_saw():
    pairs = noisy_pairs(40, 0)
    model = banach.train({"input": CIRCLE, **RIDGE, "data": {"test": 0}}, data=pairs, quiet=True)
    with pytest.raises(banach.BanachError, match="found none among 40"):
        model.calibrate(pairs)
    mixed = [np.concatenate(sides) for sides in zip(pairs, noisy_pairs(5, 1), strict=True)]
    with pytest.raises(banach.BanachError, match="needs 9 calibration samples, found 5"):
        model.calibrate(mixed).interval(0.9)


def test_bands_from_groups_of_like_pairs_hold_for_a_new_group():
    """Each group has its own size of error, so its pairs say little more than one would."""
    rng, held = np.random.default_rng(0), []
    labels = np.repeat(np.arange(9), [1, 2, 3, 40, 5, 6, 30, 8, 9])
    for _ in range(400):
        errors = rng.uniform(size=9)[labels] + 1e-6 * rng.uniform(size=len(labels))
        levels, widths = conformal_bands(errors[:, None], np.ones(1), labels)
        held.append(widths[np.searchsorted(levels, 0.8 - 1e-9), 0])  # a uniform's distribution
    assert np.mean(held) == pytest.approx(0.8, abs=0.02)
    assert levels[-1] == pytest.approx(0.9)


def trajectory_model(folder, count, times):
    states = [heat_pairs(count, circle(8))[0]]
    for _ in range(times - 1):
        states.append(np.tanh(np.roll(states[-1], 1, axis=1)))
    np.save(folder / "states.npy", np.stack(states, axis=1))
    data = {"kind": "trajectories", "states": {"file": str(folder / "states.npy")}}
    return banach.train({"input": CIRCLE, **RIDGE, "data": data}, quiet=True), states


def test_trajectories_count_as_one_calibration_sample_each(tmp_path):
    model, states = trajectory_model(tmp_path, 20, 30)
    with pytest.raises(banach.BanachError, match=r"needs 9 calibration samples, found 1 \(the"):
        model.interval(0.9)
    steps = np.concatenate(states[:-1]), np.concatenate(states[1:])
    with pytest.raises(banach.BanachError, match=r"needs 9 calibration samples, found 5 \(the"):
        model.calibrate(steps).interval(0.9)
    assert trajectory_model(tmp_path, 80, 30)[0].interval(0.9) > 0


def test_a_split_by_time_gives_no_intervals(tmp_path):
    with pytest.raises(banach.BanachError, match="split by time"):
        trajectory_model(tmp_path, 3, 50)[0].interval(0.5)


@pytest.mark.slow
def test_intervals_for_clouds_hold_at_each_samples_own_points():
    def clouds(count, points, seed):
        rng = np.random.default_rng(seed)
        x = np.sort(rng.uniform(size=(count, points)))
        inputs = rng.standard_normal((count, 1)) * (1 + x)
        outputs = inputs + 0.1 * rng.standard_normal(x.shape)
        axes = ("sample", "point")
        return [xr.DataArray(each, {"x": (axes, x)}, axes) for each in (inputs, outputs)]

    spec = {"input": {"domain": {"x": [0, 1]}}, **RIDGE, "training": {"calibration": 0.3}}
    model = banach.train(spec, data=clouds(80, 12, 0), quiet=True)
    inputs = clouds(3, 12, 1)[0]
    assert len(model.predict(inputs, interval=0.9).data_vars) >= 3
    with pytest.raises(banach.BanachError, match="on each input's own points"):
        model.predict(inputs, interval=0.9, resolution=12)
    with pytest.raises(banach.BanachError, match="do not hold for inputs on 40 points"):
        model.predict(clouds(3, 40, 1)[0], interval=0.9)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-6, 0), (1e4, 3e5)])
def test_flags_and_bands_do_not_depend_on_a_channels_units(scale, offset):
    """The second channel, of the input and of the output, is constant in training."""

    def in_units(values, second):
        return np.stack([values, np.full_like(values, second)], axis=-1) * scale + offset

    inputs, outputs = noisy_pairs(100, 0)
    spec = {"input": CIRCLE | {"channels": 2}, **RIDGE}
    model = banach.train(spec, data=(in_units(inputs, 0.1), in_units(outputs, 0.1)), quiet=True)
    inputs, outputs = noisy_pairs(200, 1)
    new = in_units(inputs, 0.1)
    assert coverage(model.predict(new, interval=0.9), in_units(outputs, 0.1)) > 0.7
    new[1], new[3] = in_units(10 * inputs[1], 0.1), in_units(inputs[3], 0.11)
    assert np.flatnonzero(model.is_unusual(new[:10])).tolist() == [1, 3]
