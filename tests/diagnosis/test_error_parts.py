"""Each part of the error budget, against a planted part whose size is known in closed form."""

import io

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

import banach
from banach.model.diagnosis import budget, findings
from banach.model.diagnosis.picture import picture
from banach.model.pictures import png
from banach.nn import ErrorPart
from support import circle, heat_pairs, write_problem

X = circle(64)
FIVE_TERMS = {"kind": "fourier", "terms": 5}


def norms(values):
    return np.sqrt(np.mean(values**2, axis=1))


def wave(values, number):
    return np.fft.irfft(np.fft.rfft(values) * (np.arange(33) == number), 64)


def trained(folder, inputs, outputs, **sections):
    sections = {"training": {"calibration": 0.4}} | sections
    return banach.train(write_problem(folder, inputs, outputs, **sections), folder / "model")


def sizes(diagnosis):
    return {part.cause: part.ratio_to_mean for part in diagnosis.parts}


@pytest.mark.parametrize("cause", ["encoder", "decoder", "noise"])
def test_a_single_planted_part_has_its_size(tmp_path, cause):
    inputs, outputs = heat_pairs(800, X)
    planted, stages = wave(outputs, 3), {cause: FIVE_TERMS}
    if cause == "noise":
        planted, stages = 0.05 * np.random.default_rng(1).standard_normal(outputs.shape), {}
        outputs = outputs + planted
    found = trained(tmp_path, inputs, outputs, **stages).diagnose()

    (part,) = (part for part in found.parts if part.cause == cause)
    assert found.bottleneck == cause
    assert part.error == pytest.approx(np.mean(norms(planted) / norms(outputs)), rel=0.12)
    assert part.ratio_to_mean == pytest.approx(
        norms(planted).sum() / norms(outputs).sum(), rel=0.12
    )
    assert sorted(sizes(found).values())[-2] < 0.4 * part.ratio_to_mean
    # Only the largest part's bar is red, and the bars are in the order of the parts.
    image = imread(io.BytesIO(png(picture(found))))
    red = np.flatnonzero((abs(image[..., :3] - to_rgb("C3")) < 0.01).all(axis=-1).any(axis=-1))
    place = found.parts.index(part)
    assert red.mean() / len(image) == pytest.approx(0.17 + 0.122 * place, abs=0.05)
    if cause == "noise":
        assert found.next_step == "training.calibration=0"  # a file has no more samples to give


def test_three_parts_planted_together_are_told_apart(tmp_path):
    inputs, outputs = heat_pairs(1000, X)
    first, second = (2 * np.mean(inputs * np.cos(k * X), axis=1, keepdims=True) for k in (1, 2))
    # A product of two independent signs has no linear trend, and every part has a fixed norm.
    planted = {
        "approximator": 0.3 * np.sign(first * second) * np.cos(X),
        "decoder": 0.2 * np.sign(first) * np.cos(5 * X),
        "noise": 0.1 * np.random.default_rng(1).standard_normal(outputs.shape),
    }
    outputs = outputs + sum(planted.values())
    stages = dict.fromkeys(("encoder", "decoder"), FIVE_TERMS | {"terms": 7})
    found = trained(tmp_path, inputs, outputs, **stages).diagnose()
    expected = {cause: norms(part).sum() / norms(outputs).sum() for cause, part in planted.items()}
    assert sizes(found) == pytest.approx(expected | {"encoder": 0, "samples": 0}, abs=0.012)


def test_the_gap_is_that_of_least_squares(tmp_path):
    """With n samples, p coefficients and scatter σ, least squares has a squared error of
    σ² (1 − p/n) on its own data, and of σ² (1 + p / (n − p − 1)) on new data."""
    rng, n, p = np.random.default_rng(0), 60, 31
    waves = np.array([f(k * X) for k in range(1, 16) for f in (np.cos, np.sin)])
    inputs, hidden = rng.standard_normal((2, 1000, 30)) @ waves
    # On scalars, the hidden part cannot be seen as noise.
    outputs, scatter = (inputs + 0.2 * hidden)[:, ::2], 0.2 * norms(hidden).mean()
    found = trained(
        tmp_path,
        inputs,
        outputs,
        output={"domain": {}, "channels": 32},
        encoder={"kind": "pca", "components": 30},
        approximator={"kind": "linear", "ridge": 1e-9},
        decoder={"kind": "pca", "components": 30},
        training={"calibration": 0.4, "samples": n},
    ).diagnose()
    unit = scatter / norms(outputs).mean()
    assert found.bottleneck == "samples"
    assert sizes(found)["approximator"] == pytest.approx(unit * (1 - p / n) ** 0.5, rel=0.1)
    assert sizes(found)["samples"] == pytest.approx(unit * (p / n + p / (n - p - 1)) ** 0.5, 0.15)


def test_parts_that_do_not_add_up_are_shown_as_they_are(tmp_path, monkeypatch):
    model = trained(tmp_path, *heat_pairs(400, X), decoder=FIVE_TERMS)
    assert model.diagnose().unexplained == pytest.approx(0, abs=0.2)

    monkeypatch.setattr(budget, "shares_lost_in_encoding", lambda *_: np.ones(1))
    twice = model.diagnose()
    assert twice.unexplained == pytest.approx(-1, abs=0.3)
    assert "exceed" in dict(twice.facts())["unexplained"]

    def declared(self):
        return [ErrorPart("nothing", "approximator", self, self, enlarge="decoder", reason="Why.")]

    monkeypatch.setattr(type(model.approximator), "error_parts", declared)
    found = model.diagnose()
    assert [(part.name, part.error) for part in found.parts] == [("nothing", 0)]
    assert (found.unexplained, found.reason) == (1, "Why.")
    assert found.next_step.startswith("decoder.terms=")


def test_no_unit_or_offset_changes_a_diagnosis(tmp_path):
    """One field lacks decoder terms and the other is noisy, so their weights decide."""
    inputs, outputs = heat_pairs(300, X)
    other_inputs, others = heat_pairs(300, X, seed=1)
    others = others - wave(others, 3) + 0.05 * np.random.default_rng(2).standard_normal((300, 64))
    inputs, outputs = np.stack([inputs, other_inputs], -1), np.stack([outputs, others], -1)
    space = {"domain": {"x": [0, "2*pi"]}, "periodic": True, "channels": 2}
    sections = {
        "input": space,
        "encoder": {"kind": "pca", "components": 12},
        "decoder": {"kind": "pca", "components": 8},
        "hardware": {"precision": "float64"},
    }
    found = []
    for name, scale, offset in (("plain", 1, 0), ("other", [-1e-6, 1e5], [1e-2, -3e4])):
        (tmp_path / name).mkdir()
        pairs = (scale * inputs + offset, scale * outputs + offset)
        model = trained(tmp_path / name, *pairs, **sections)
        found.append(model.diagnose())
    plain, other = found
    assert (other.bottleneck, other.next_step) == ("decoder", "decoder.components=16")
    assert (plain.bottleneck, plain.next_step) == ("decoder", "decoder.components=16")
    assert sizes(other) == pytest.approx(sizes(plain), rel=1e-3, abs=1e-6)
    assert other.intrinsic_dimension == pytest.approx(plain.intrinsic_dimension, rel=1e-6)
    assert other.spectra["inputs"].components == 12
    for side, spectrum in plain.spectra.items():
        assert other.spectra[side].values == pytest.approx(spectrum.values, rel=1e-6)
    score = model.evaluate()
    assert other.error == pytest.approx(score.relative_l2, rel=0.15)
    assert other.ratio_to_mean == pytest.approx(score.ratio_to_mean, rel=0.15)


@pytest.mark.parametrize(("disturbance", "is_sound"), [(0, True), (1e-4, False)])
def test_four_inputs_of_unlike_scales_at_rounding_level(cli, tmp_path, disturbance, is_sound):
    rng = np.random.default_rng(0)
    unit = rng.uniform(1, 2, (200, 4))
    outputs = unit @ np.sin(np.arange(1, 5)[:, None] * X)
    outputs += disturbance * rng.standard_normal(outputs.shape)
    trained(
        tmp_path,
        unit * [2e11, 0.3, 1e-3, 7800],
        outputs.astype(np.float32),
        input={"domain": {}, "channels": 4},
        output={"domain": {"x": [0, "2*pi"]}, "periodic": True},
        encoder={"kind": "pca", "components": 4},
        hardware={"precision": "float64"},
    )
    found = banach.diagnose(tmp_path / "model")
    assert found.spectra["inputs"].components == 4
    assert found.bottleneck == (None if is_sound else "noise")
    text = cli("diagnose", tmp_path / "model").stdout
    assert ("Nothing is wrong" in text) == is_sound
    assert ("--set" in text) != is_sound


def test_the_inputs_are_encoded_once_for_all_of_the_probes(tmp_path, monkeypatch):
    model, encoded = trained(tmp_path, *heat_pairs(100, X)), []

    def counted(function, functions, mapped=findings.mapped):
        encoded.append(len(functions))
        return mapped(function, functions)

    monkeypatch.setattr(findings, "mapped", counted)
    monkeypatch.setattr("banach.model.diagnosis.probes.mapped", counted)
    model.diagnose()
    assert encoded == [48, 32]  # the training inputs, and the unseen ones
