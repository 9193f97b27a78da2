"""No score rests on a pair that training saw, in whatever form it comes back."""

import numpy as np
import pytest
import xarray as xr

import banach
from support import CIRCLE, RIDGE, circle, heat_pairs, write_problem

SPEC = {"input": CIRCLE, **RIDGE, "data": {"test": 0}, "training": {"calibration": 0}}


def printed(pattern):
    return np.vectorize(lambda value: float(pattern % value))


def joined(*sets):
    return [np.concatenate(side) for side in zip(*sets, strict=True)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seen")
    banach.train(SPEC, folder, data=heat_pairs(50, circle(48)), quiet=True)
    return banach.load(folder)


@pytest.mark.parametrize(
    ("points", "store"),
    [
        (48, printed("%.6g")),
        (48, printed("%.3g")),
        (48, printed("%.2f")),
        (48, lambda values: values.astype(np.float16)),
        (48, lambda values: printed("%.7g")(values.astype(np.float32))),
        (96, printed("%.4e")),
        (24, np.float32),
        (16, printed("%.5f")),
    ],
    ids=["6 digits", "3 digits", "2 places", "float16", "twice", "finer", "coarser", "a third"],
)
def test_a_seen_pair_is_recognised_however_it_was_saved(model, points, store):
    seen, new = heat_pairs(50, circle(points)), heat_pairs(10, circle(points), seed=1)
    score = model.evaluate([store(side[::-1]) for side in joined(seen, new)])
    assert (score.seen_in_training, score.samples) == (50, 10)


def test_the_original_of_a_rounded_training_pair_is_recognised():
    pairs = heat_pairs(20, circle(16))
    model = banach.train(SPEC, data=tuple(map(printed("%.3g"), pairs)), quiet=True)
    assert model.evaluate(joined(pairs, heat_pairs(4, circle(16), seed=1))).samples == 4


@pytest.mark.parametrize(("step", "store"), [(1e-5, np.float32), (1e-3, printed("%.4g"))])
def test_close_neighbours_in_a_sweep_are_kept(step, store):
    inputs = store((1 + step * np.arange(200))[:, None] * (2 + np.sin(circle(16))))
    pairs = inputs, store(inputs / 3)
    model = banach.train(SPEC, data=[side[::2] for side in pairs], quiet=True)
    score = model.evaluate(pairs)
    assert (score.seen_in_training, score.samples) == (100, 100)


@pytest.mark.parametrize("size", [0.1, 1e-3])
def test_pairs_that_vary_little_about_a_large_offset_are_told_apart(size):
    pairs = [101325 + size * side for side in heat_pairs(400, circle(16))]
    model = banach.train(SPEC, data=[side[:200] for side in pairs], quiet=True)
    score = model.evaluate([*map(printed("%.12g"), pairs)])
    assert (score.seen_in_training, score.samples) == (200, 200)


def test_pairs_that_differ_only_between_the_probes_are_kept():
    spikes = np.eye(256)[1:80:2]
    spec = SPEC | {"input": {"domain": {"x": [0, 1]}}}
    model = banach.train(spec, data=(spikes[::2], spikes[::2]), quiet=True)
    assert model.evaluate((spikes, spikes)).samples == 20


def test_a_cloud_is_recognised_with_its_points_in_another_order():
    rng, axes = np.random.default_rng(0), ("sample", "point")
    x, values = rng.uniform(size=(12, 10)), rng.standard_normal((2, 12, 10))
    pairs = [xr.DataArray(each, {"x": (axes, x)}, axes) for each in values]
    spec = SPEC | {"input": {"domain": {"x": [0, 1]}}}
    model = banach.train(spec, data=[side[:9] for side in pairs], quiet=True)
    score = model.evaluate([side.round(4)[:, ::-1] for side in pairs])
    assert (score.seen_in_training, score.samples) == (9, 3)


def test_what_a_parent_saw_is_left_out_too(tmp_path):
    mlp = {"approximator": {"kind": "mlp", "width": 4, "layers": 1}}
    spec = SPEC | mlp | {"training": {"epochs": 1, "optimizer": "adamw"}}
    first, second, third = (heat_pairs(10, circle(16), seed) for seed in range(3))
    parent = banach.train(spec, data=first, quiet=True)
    banach.train(spec, tmp_path, data=second, start=parent, quiet=True)
    score = banach.load(tmp_path).evaluate([*map(printed("%.5g"), joined(first, second, third))])
    assert (score.seen_in_training, score.samples) == (20, 10)


def test_changed_data_are_scored_without_seen_pairs_or_refused(cli, tmp_path):
    inputs, outputs = heat_pairs(50, circle(16))
    banach.train(write_problem(tmp_path, inputs, outputs), folder := tmp_path / "model", quiet=True)
    before = banach.evaluate(folder)
    assert (before.data_changed, before.seen_in_training) == (False, 0)

    order = np.argsort(inputs[:, 0])
    write_problem(tmp_path, printed("%.6g")(inputs[order]), printed("%.6g")(outputs[order]))
    after = banach.evaluate(folder)
    held_out = np.random.default_rng(0).permutation(50)[:10]
    assert after.data_changed
    assert after.samples == len(np.intersect1d(order[held_out], held_out))
    assert "data have changed" in cli("evaluate", folder).stdout

    write_problem(tmp_path, 1.01 * inputs[order], 1.01 * outputs[order])
    assert "40 of the 40 pairs" in cli("evaluate", folder, status=2).stderr


def test_a_rollout_leaves_out_the_trajectories_that_training_saw(tmp_path):
    """The states are noise, so only a trajectory that was learnt by heart has a small error."""
    noise = np.random.default_rng(0).standard_normal((12, 3, 30))
    np.save(tmp_path / "states.npy", np.concatenate([noise[:6], noise[:6], noise]))
    pca = {"kind": "pca", "components": 30}
    data = {"kind": "trajectories", "test": 0.4, "states": {"file": str(tmp_path / "states.npy")}}
    spec = {"input": CIRCLE, "encoder": pca, "approximator": "kernel", "decoder": pca, "data": data}
    score = banach.train(spec, quiet=True).evaluate()
    assert score.seen_trajectories == score.seen_in_training / 2 > 0
    assert score.by_step[0].relative_l2 > 0.9
