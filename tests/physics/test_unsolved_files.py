"""Inputs in files whose outputs are not known."""

import numpy as np
import pytest

import banach

PHYSICS = {
    "equations": "u_t = 0.01*u_xx + g",
    "conditions": {"t_min": "u = 0", "boundary": "u = 0"},
}


@pytest.fixture
def problem(tmp_path):
    inputs = np.random.default_rng(0).standard_normal((20, 3)) @ np.ones((3, 12)).cumsum(1)
    np.savez(tmp_path / "d.npz", g=inputs, few=inputs[:5], u=np.ones((5, 7, 12)))

    def load(physics=PHYSICS, **keys):
        def stored(value):
            if isinstance(value, dict):
                return {name: stored(each) for name, each in value.items()}
            return {"file": tmp_path / "d.npz", "key": value} if isinstance(value, str) else value

        spec = {
            "input": {"domain": {"x": [0, 1]}, "channels": ["g"]},
            "output": {"domain": {"t": [0, 1], "x": [0, 1]}, "channels": ["u"]},
            **{"encoder": "pca", "approximator": "mlp", "decoder": "trunk"},
            "physics": physics,
            "data": {"kind": "files", **stored(keys)},
        }
        return banach.load_spec(spec).problem

    return load


def test_inputs_alone_are_split_without_a_leak(problem):
    made = problem(input="g")
    pairs = made.source.training_pairs(made)
    unsolved, held = made.source.unsolved_inputs(made), made.source.test_inputs(made)
    assert (len(pairs), len(unsolved), len(held)) == (0, 16, 4)
    assert pairs.outputs.mesh.shape == (100, 12)
    assert not np.isin(held.values[:, 0, 0], unsolved.values[:, 0, 0]).any()
    with pytest.raises(banach.BanachError, match="no test output"):
        made.source.test_pairs(made, None)


def test_test_inputs_and_solved_ones_are_not_unsolved(problem):
    for made in (
        problem(input="few", output="u", unsolved="g"),
        problem(input="g", test={"input": "few", "output": "u"}),
    ):
        assert len(made.source.unsolved_inputs(made)) == 15
        assert made.source.test_pairs(made, None).outputs.mesh.shape == (7, 12)


def test_outputs_are_required_without_equations(problem):
    with pytest.raises(banach.BanachError, match=r"(?s)data\.output: required.*physics"):
        problem(physics=None, input="g")
