import json

import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d
from scipy.signal import find_peaks

from banach import load_spec


def test_subjects_have_the_stated_rates_powers_and_noise_at_every_resolution():
    spec = load_spec("iae-ecg", ["data.test_samples=150", "data.signal_to_noise=[6, 6]"])
    pairs, coarse = (spec.data.test_pairs(spec.problem, (n,)) for n in (1000, 125))
    np.testing.assert_allclose(coarse.inputs.values, pairs.inputs.values[..., ::8], atol=1e-9)

    mother, fetus = pairs.outputs.values.swapaxes(0, 1)
    noise = pairs.inputs.values[:, 0] - mother - fetus
    for signals, decibels in ((mother, 0), (fetus, -9), (noise, -6)):
        assert np.mean(10 * np.log10(np.mean(signals**2, axis=1))) == pytest.approx(
            decibels, abs=0.6
        )
    for signals, rate in ((mother, 80), (fetus, 135)):
        beats = [
            len(find_peaks(abs(s), height=0.65 * abs(s).max(), distance=70)[0]) for s in signals
        ]
        assert 15 * np.mean(beats) == pytest.approx(rate, rel=0.06)
    power = np.mean(abs(np.fft.rfft(noise * np.hanning(1000))) ** 2, axis=0)
    assert power[4 * 103 :].sum() < 1e-4 * power.sum()


def test_the_fetal_error_is_reported_alone(cli, tmp_path):
    changes = "encoder=pca approximator=linear decoder=pca data.samples=100 data.test_samples=9"
    result = cli(
        "train", "ecg", "--out", tmp_path, "--json", *(f"--set={c}" for c in changes.split())
    )
    score = json.loads(result.stdout)
    assert score["by_channel"]["mother"] < score["relative_l2"] < score["by_channel"]["fetus"]


def test_clinical_leads_share_their_beats_and_differ_in_strength():
    leads = ["data.leads=3", "input.channels=3", "output.channels=6", "training.loss=l2"]
    spec = load_spec("ecg", [*leads, "data.test_samples=100"])
    pairs, coarse = (spec.data.test_pairs(spec.problem, (n,)) for n in (2000, 250))
    np.testing.assert_allclose(coarse.inputs.values, pairs.inputs.values[..., ::8], atol=1e-9)

    mothers, fetuses = np.split(pairs.outputs.values, 2, axis=1)
    assert np.mean(mothers**2) == pytest.approx(1, rel=0.05)
    decibels = 10 * np.log10(np.mean(fetuses**2, axis=2))
    assert (decibels.mean(), decibels.std()) == pytest.approx((-15, 5), abs=1)
    energy = uniform_filter1d(fetuses**2, 25)
    assert min(np.corrcoef(subject).min() for subject in energy) > 0.4
