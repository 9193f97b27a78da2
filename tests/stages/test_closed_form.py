import numpy as np
import pytest

import banach
from banach_plugins.stages.closed_form.ridge import solve_ridge
from support import circle, heat_pairs, relative, write_problem


@pytest.mark.parametrize("samples", [6, 30])
def test_the_risk_is_that_of_refitting_without_each_sample(samples):
    rng = np.random.default_rng(0)
    features, targets = rng.standard_normal((samples, 8)), rng.standard_normal((samples, 2))
    damping = 0.05 * np.linalg.norm(features - features.mean(0), 2) ** 2

    def left_out(index):
        x, y = np.delete(features, index, 0), np.delete(targets, index, 0)
        centred = x - x.mean(0)
        weights = np.linalg.solve(centred.T @ centred + damping * np.eye(8), centred.T @ y)
        return np.sum(((features[index] - x.mean(0)) @ weights + y.mean(0) - targets[index]) ** 2)

    expected = np.mean([left_out(index) for index in range(samples)])
    assert solve_ridge(features, targets, penalty=0.05, rounding=0).risk == pytest.approx(expected)


def test_noise_is_met_with_more_regularisation():
    rng = np.random.default_rng(0)
    features = rng.standard_normal((40, 35))
    solution = solve_ridge(features, rng.standard_normal((40, 3)), penalty=None, rounding=0)
    assert np.linalg.norm(solution.weights) < 0.3  # least squares gives about 5


@pytest.mark.parametrize("encoder", ["pca", {"kind": "sensors", "points": 32}], ids=str)
def test_ridge_recovers_a_linear_operator_to_rounding(tmp_path, encoder):
    spec = write_problem(tmp_path, encoder=encoder, hardware={"precision": "float64"})
    inputs, outputs = heat_pairs(5, circle(32), seed=1)
    assert relative(banach.train(spec, tmp_path / "model").predict(inputs), outputs) < 1e-10


def test_a_kernel_recovers_a_smooth_nonlinear_operator(tmp_path):
    amplitudes = np.random.default_rng(0).uniform(0.5, 2, (60, 1))
    inputs = amplitudes * np.sin(circle(32))
    decoder = {"kind": "pca", "components": 16}
    spec = write_problem(tmp_path, inputs, np.exp(inputs), approximator="kernel", decoder=decoder)
    new = 1.234 * np.sin(circle(32))
    assert relative(banach.train(spec, tmp_path / "model").predict(new), np.exp(new)) < 3e-4
