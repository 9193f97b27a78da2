"""Scores, intervals and reports of rollouts, for models whose errors are known in closed form."""

import base64
import io
import json
import re

import numpy as np
import pytest
from PIL import Image

import banach
from banach import BanachError
from banach.data import Pairs
from banach.model.report.rollouts import rollout_content
from banach.model.scoring import assess
from support import CIRCLE, RIDGE, circle

X = circle(16)


def waves(count, frames, *, turn=0.3, gain=1.0, rise=0.0, noise=0.0, seed=0):
    """Runs of sin(x − turn × step), which grow by `gain` and `rise` at each step, with kicks."""
    rng, steps = np.random.default_rng(seed), np.arange(frames)
    amplitudes = rng.uniform(1, 2, (count, 1)) * np.exp(2j * np.pi * rng.random((count, 1)))
    kicks = noise * (rng.standard_normal((count, frames, 2)) @ [1, 1j])
    amplitudes = (amplitudes + kicks.cumsum(axis=1)) * (gain * np.exp(-1j * turn)) ** steps
    return (amplitudes[..., None] * np.exp(1j * X)).imag + rise * steps[:, None]


def spec_for(folder, runs, name="runs", **data):
    np.save(folder / f"{name}.npy", runs)
    states = {"file": str(folder / f"{name}.npy")}
    return {"input": CIRCLE, **RIDGE, "data": {"kind": "trajectories", "states": states, **data}}


def steps_of(folder, runs):
    spec = banach.load_spec(spec_for(folder, runs, "other", test=0))
    return spec.data.training_pairs(spec.problem)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="module")
def turning(folder):
    """An exact model of waves that turn by 0.3 at each step. Their mean is zero."""
    runs = waves(10, 13)
    spec = spec_for(folder, np.concatenate([runs, -runs]), "turning", test=0)
    model = banach.train(spec | {"training": {"calibration": 0}}, quiet=True)
    assert abs(model.metadata.mean_output.values).max() < 1e-6
    return model


def test_errors_and_correlation_by_step_for_waves_that_turn_faster(turning, folder):
    score = turning.evaluate(steps_of(folder, waves(6, 13, turn=0.4, seed=1)))
    steps = np.arange(1, 13)
    for name, expected in {
        "relative_l2": 2 * np.sin(0.05 * steps),
        "linear": 2 * np.sin(0.05 * steps),
        "persistence": 2 * abs(np.sin(0.2 * steps)),
        "correlation": np.cos(0.1 * steps),
    }.items():
        found = [getattr(each, name) for each in score.by_step]
        np.testing.assert_allclose(found, expected, atol=1e-3, err_msg=name)
    rollout = score.rollout
    assert (rollout.correlation_lost, rollout.linear_rank, rollout.blow_ups) == (7, 2, [])
    whole = np.sqrt(np.mean(4 * np.sin(0.05 * steps) ** 2))
    assert rollout.relative_l2 == pytest.approx(whole, rel=1e-3)
    assert rollout.spectrum_ratio == pytest.approx(1, abs=1e-3)


def test_spectrum_and_drift_for_waves_that_decay_and_rise(turning, folder):
    rollout = turning.evaluate(steps_of(folder, waves(6, 13, gain=0.9, rise=0.01, seed=1))).rollout
    assert rollout.spectrum_waves == 1
    assert rollout.spectrum_ratio == pytest.approx(1 / np.mean(0.81 ** np.arange(7, 13)), rel=1e-3)
    (drift,) = rollout.drift.values()
    assert (drift.model, drift.truth) == pytest.approx((0, 0.12), abs=1e-4)


def test_a_short_run_counts_only_while_it_lasts(turning, folder):
    runs = np.concatenate([waves(5, 13, seed=1), waves(1, 13, turn=1.3, seed=2)])
    runs[-1, 4:] = np.nan
    by_step = turning.evaluate(steps_of(folder, runs)).by_step
    assert [each.rollouts for each in by_step] == [6] * 3 + [5] * 9
    assert by_step[2].relative_l2 == pytest.approx(2 * np.sin(1.5) / 6, rel=1e-3)
    assert by_step[3].relative_l2 < 1e-4


def test_a_run_that_shares_one_step_with_training_is_left_out_whole(turning, folder):
    runs = waves(6, 13, seed=1)
    runs[0, :2] = waves(10, 13)[3, 5:7]
    score = turning.evaluate(steps_of(folder, runs))
    assert (score.seen_trajectories, score.seen_in_training, score.samples) == (1, 12, 60)
    assert score.worst < 1e-4


def test_runs_that_all_begin_at_rest_are_not_copies(tmp_path):
    runs = waves(10, 8)
    runs[:, :2] = 0
    score = banach.train(spec_for(tmp_path, runs), quiet=True).evaluate()
    assert (score.seen_trajectories, len(score.by_step)) == (0, 7)


def test_one_blow_up_is_not_averaged_away(tmp_path):
    model = banach.train(spec_for(tmp_path, waves(10, 4, gain=1.5), test=0), quiet=True)
    runs = 1e-3 * waves(6, 13, seed=1)
    runs[2] *= 1e3
    score = model.evaluate(steps_of(tmp_path, runs))
    with pytest.raises(banach.errors.BlowUpError) as refusal:
        model.rollout(runs[:, 0], 12)
    step = refusal.value.step
    assert score.rollout.blow_ups == [step]
    assert [each.blown_up for each in score.by_step] == [0] * (step - 1) + [1] * (13 - step)
    assert np.isinf([each.relative_l2 for each in score.by_step[step - 1 :]]).all()
    assert np.isinf(score.rollout.relative_l2)
    assert not score.rollout.spectra

    assert f"1 of 6 rollouts BLEW UP, the first at step {step}" in score.rollout.findings()[0]


def test_the_linear_model_reads_a_history_and_the_parameters(tmp_path):
    """A standing wave needs two frames, and each run is pushed by its own constant."""
    rng, steps = np.random.default_rng(0), np.arange(12)[:, None]
    push, phases = rng.standard_normal(12), rng.uniform(0, 6, (12, 1, 1))
    runs = np.cos(0.5 * steps + phases) * np.sin(X) + push[:, None, None] * steps**2 / 100
    np.save(tmp_path / "push.npy", push)
    spec = spec_for(tmp_path, runs, history=2, parameters={"file": str(tmp_path / "push.npy")})
    by_step = banach.train(spec, quiet=True).evaluate().by_step
    assert by_step[-1].linear < 1e-4 < 0.1 < by_step[-1].persistence


def test_one_long_run_is_rolled_out_from_many_starts(tmp_path):
    score = banach.train(spec_for(tmp_path, waves(1, 61)), quiet=True).evaluate()
    assert [each.rollouts for each in score.by_step] == list(range(12, 0, -1))


def test_missing_points_are_left_out_of_every_measure(tmp_path):
    runs = waves(10, 6)
    runs[..., 3:6] = np.nan
    spec = spec_for(tmp_path, runs) | {"input": CIRCLE | {"masked": True}}
    score = banach.train(spec, quiet=True).evaluate()
    assert max(score.rollout.relative_l2, score.by_step[-1].linear) < 1e-4
    assert score.rollout.spectrum_ratio == pytest.approx(1, abs=1e-3)


@pytest.mark.slow
def test_a_state_of_plain_numbers_is_scored_and_drawn(tmp_path):
    spec = spec_for(tmp_path, waves(10, 6)[..., :2]) | {"input": {"domain": {}, "channels": 2}}
    pca = {"kind": "pca", "components": 2}
    model = banach.train(spec | {"encoder": pca, "decoder": pca}, quiet=True)
    rollouts = assess(model.operator, model.metadata).rollouts
    assert max(rollouts.score.relative_l2, rollouts.by_step[-1].linear) < 1e-3
    assert len(rollout_content(model.operator, rollouts)["snapshots"].axes) == 2


@pytest.fixture(scope="module")
def kicked(folder):
    spec = spec_for(folder, waves(700, 21, noise=0.02), "kicked", test=0.05)
    banach.train(spec | {"training": {"calibration": 0.8}}, folder / "kicked", quiet=True)
    return folder / "kicked"


class TestIntervals:
    def test_they_widen_as_a_random_walk_does_and_hold_at_each_step(self, kicked):
        fresh = waves(2000, 21, noise=0.02, seed=1)
        _, lower, upper = banach.load(kicked).rollout(fresh[:, 0], 20, interval=0.9)
        held = ((lower <= fresh[:, 1:]) & (fresh[:, 1:] <= upper)).all(axis=2).mean(axis=0)
        assert 0.87 <= held.min() <= held.max() <= 0.95
        # The error's size has a Rayleigh distribution.
        expected = 0.02 * np.sqrt(-2 * np.log(0.1) * np.arange(1, 21))
        np.testing.assert_allclose((upper - lower)[0, :, 0] / 2, expected, rtol=0.12)

    def test_they_are_refused_past_the_calibration_runs(self, kicked, cli, tmp_path):
        np.save(tmp_path / "start.npy", waves(2, 1, seed=1)[:, 0])
        line = ["predict", kicked, "--input", tmp_path / "start.npy", "--out", tmp_path / "u.npy"]
        result = json.loads(cli(*line, "--steps=20", "--interval=0.9", "--json").stdout)
        assert np.shape(result["half_widths"]) == (20, 1)
        assert "for 20 steps" in cli(*line, "--steps=21", "--interval=0.9", status=2).stderr

    def test_they_end_where_too_few_runs_are_long_enough(self, kicked, tmp_path):
        runs = waves(12, 21, noise=0.02, seed=2)
        runs[:4, 6:] = np.nan
        model = banach.load(kicked).calibrate(steps_of(tmp_path, runs))
        with pytest.raises(BanachError, match="calibrated for 5 steps"):
            model.rollout(runs[:, 0], 6, interval=0.9)

    def test_single_steps_calibrate_one_step_only(self, kicked, tmp_path):
        steps = steps_of(tmp_path, waves(12, 3, noise=0.02, seed=2))
        model = banach.load(kicked).calibrate(Pairs(steps.inputs, steps.outputs))
        with pytest.raises(BanachError, match="one step only"):
            model.rollout(waves(1, 1)[:, 0], 2, interval=0.5)


@pytest.mark.slow
def test_the_report_plays_a_rollout_and_needs_no_other_file(tmp_path, cli):
    banach.train(spec_for(tmp_path, waves(10, 7, noise=0.05)), tmp_path / "model", quiet=True)
    assert "first state kept" in cli("evaluate", tmp_path / "model").stdout
    page = banach.load(tmp_path / "model").report().html
    images = dict(re.findall(r'<img alt="([^"]*)" src="data:image/\w+;base64,([^"]*)"', page))
    assert len(images) == page.count("src=")
    assert {"Error by step", "Correlation by step", "Drift of the mean", "Snapshots"} < set(images)
    assert Image.open(io.BytesIO(base64.b64decode(images["Animation"]))).n_frames == 6
