"""The source, the learned flow and the commands, as a user meets them."""

import json
from dataclasses import replace

import numpy as np
import pytest

import banach
from hj_cases import Waves, by_hopf_lax, by_shooting, grid, spec, untrained

pytestmark = pytest.mark.usefixtures("float64")

FEW = ["data.samples=2", "data.test_samples=2", "data.resolution=32"]


def options(overrides):
    return [part for override in overrides for part in ("--set", override)]


def waves_through(values):
    """The trigonometric polynomial of degree 3 through samples on the circle."""
    series = np.fft.rfft(values, norm="forward")[1:4]
    return Waves(2 * np.abs(series), np.arange(1, 4)[:, None], np.angle(series))


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    brief = ["training.epochs=2", "training.objective.lbfgs_steps=200"]
    folder = tmp_path_factory.mktemp("learned")
    banach.train(banach.load_spec("pendulum", [*FEW, *brief]), folder)
    return folder


def test_random_pairs_are_true_solutions_of_the_stated_size():
    checked = banach.load_spec("caustic", [*FEW, "data.initial.amplitude=1.5"])
    pairs = checked.data.test_pairs(checked.problem, None)
    for (values,), (solution,) in zip(pairs.inputs.values, pairs.outputs.values, strict=True):
        initial = waves_through(values)
        np.testing.assert_allclose(solution, by_hopf_lax(initial, 2, grid(32, 1)), atol=1e-10)
        curvatures = np.gradient(initial.gradient(grid(999, 1))[0], 2 * np.pi / 999)
        assert np.abs(curvatures).max() == pytest.approx(1.5, rel=0.05)


@pytest.mark.slow
def test_stored_initial_data_and_the_probes_of_compile(cli, tmp_path):
    np.save(tmp_path / "u0.npy", np.arange(5)[:, None] + np.zeros(32))
    document = spec("pendulum", approximator={"kind": "exact-flow", "solver": "rk4"})
    document["data"]["initial"] = {"file": "u0.npy"}
    (path := tmp_path / "spec.json").write_text(json.dumps(document))
    checked = banach.load_spec(path)
    training = checked.data.training_pairs(checked.problem)
    test = checked.data.test_pairs(checked.problem, None)
    assert sorted([*training.inputs.values[:, 0, 0], *test.inputs.values[:, 0, 0]]) == [*range(5)]
    at_rest = by_shooting("pendulum", replace(Waves.cosine(), amplitudes=[0]), 0.5, grid(32, 1))
    np.testing.assert_allclose(test.outputs.values - test.inputs.values, [[at_rest]], atol=1e-10)

    report = json.loads(cli("compile", path, "--json").stdout)
    assert report["parameters"] == 0
    assert report["findings"]["first caustic time"] == pytest.approx(np.pi / 2, rel=1e-3)
    assert report["findings"]["growth constant"] == pytest.approx(0.5, abs=0.01)


def test_a_saved_exact_flow_solves_the_equation_that_an_override_gives(tmp_path):
    untrained(spec("free", approximator={"kind": "exact-flow", "solver": "rk4"})).save(tmp_path)
    model = banach.load(tmp_path, ["data.hamiltonian=2 * p_x", "data.time=1"])
    (x,) = grid(16, 1)
    np.testing.assert_allclose(model(np.sin(x)), np.sin(x - 2), rtol=0, atol=1e-8)


@pytest.mark.slow
def test_a_briefly_trained_flow_is_accurate_and_lbfgs_improves_it(learned):
    initial = Waves.standard(1)
    found = banach.load(learned).predict(initial(grid(32, 1)))
    error = np.abs(found - by_shooting("pendulum", initial, 0.5, grid(32, 1))).max()
    assert 1e-7 < error < 2e-3  # the solver, had it stepped in, would be below the lower bound
    history = np.genfromtxt(learned / "history.csv", delimiter=",", names=True)
    assert history["loss"][-1] < history["loss"][-2] < history["loss"][1]


def test_momenta_outside_the_box_are_solved_or_refused(learned):
    steep = replace(Waves.cosine(), amplitudes=np.array([1.6]))
    values = steep(grid(32, 1))
    expected = by_shooting("pendulum", steep, 0.5, grid(32, 1))
    np.testing.assert_allclose(banach.load(learned).predict(values), expected, rtol=0, atol=1e-5)
    strict = untrained(spec("pendulum", approximator={"kind": "learned-flow", "outside": "refuse"}))
    with pytest.raises(banach.RefusalError, match=r"gradient exceeds 1\.5"):
        strict(values)


def test_predict_exits_cleanly_on_a_refusal(learned, cli, tmp_path, caplog):
    np.save(inputs := tmp_path / "u0.npy", Waves.standard(1)(grid(32, 1)))
    arguments = ("--input", inputs, "--out", tmp_path / "u.npy", *options(["data.time=0.4"]))
    result = cli("predict", learned, *arguments, status=2)
    assert result.stderr.startswith("error: sample 0: the flow was learnt for another")
    assert not caplog.records
    assert not (tmp_path / "u.npy").exists()


def test_intervals_do_not_outlive_a_change_of_the_equation(tmp_path):
    banach.train("caustic", tmp_path, overrides=[*FEW, "data.samples=20"], quiet=True)
    assert np.isfinite(banach.load(tmp_path).interval(0.5)).all()
    with pytest.raises(banach.BanachError, match="calibrated for the equation"):
        banach.load(tmp_path, ["data.time=8"]).interval(0.5)
