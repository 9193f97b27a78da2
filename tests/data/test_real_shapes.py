"""Problems that are not one field on a grid, each with an answer in closed form."""

import importlib
import json
import tracemalloc

import h5py
import numpy as np
import pytest

import banach
from banach.data import Functions
from banach.spaces import Axis, Domain
from support import CIRCLE, RIDGE, TINY_FNO, circle, heat_pairs, relative, write_problem

RNG = np.random.default_rng(0)
SQUARE = {"domain": {"x": [0, 1], "y": [0, 1]}}


def stored(key, **more):
    return {"file": "d.npz", "key": key, **more}


def trained(folder, arrays, data, **sections):
    np.savez(folder / "d.npz", **arrays)
    (folder / "s.json").write_text(
        json.dumps(RIDGE | {"data": {"kind": "files"} | data} | sections)
    )
    return banach.train(folder / "s.json", folder / "model")


def plane(coefficients, points):
    return coefficients[:, :1] + np.sum(coefficients[:, None, 1:] * points, axis=-1)


@pytest.mark.slow
def test_scalars_to_a_shared_cloud_answers_at_shuffled_and_new_points(tmp_path):
    points, coefficients = RNG.random((200, 2)), RNG.random((20, 3))
    operator = trained(
        tmp_path,
        {"c": coefficients, "u": plane(coefficients, points), "xy": points.T},
        {"input": stored("c"), "output": stored("u", points=stored("xy"))},
        input={"domain": {}, "channels": 3},
        output=SQUARE,
    )
    new, elsewhere = RNG.random((2, 3)), RNG.uniform(0.2, 0.8, (9, 2))
    assert relative(operator.predict(new), plane(new, points)) < 1e-5
    assert relative(operator.predict(new, points=points[::-1]), plane(new, points[::-1])) < 1e-5
    assert relative(operator.predict(new, points=elsewhere), plane(new, elsewhere)) < 1e-3
    assert relative(operator(new[0], points=elsewhere), plane(new, elsewhere)[0]) < 1e-3


def test_a_functional_of_a_cloud_is_the_same_in_any_point_order(cli, tmp_path):
    points, coefficients = RNG.random((60, 2)), RNG.random((20, 3))
    trained(
        tmp_path,
        {"a": plane(coefficients, points), "mean": coefficients @ [1, 0.5, 0.5], "xy": points},
        {"input": stored("a", points=stored("xy")), "output": stored("mean")},
        input=SQUARE,
        output={"domain": {}},
    )
    shuffled = RNG.permutation(points)
    np.savez(tmp_path / "new.npz", a=plane(np.array([[0.5, 0.2, 0.4]]), shuffled), xy=shuffled)
    cli("predict", tmp_path / "model", "--input", tmp_path / "new.npz", "--out", tmp_path / "u.npy")
    np.testing.assert_allclose(np.load(tmp_path / "u.npy"), [0.8], rtol=1e-5)


@pytest.mark.parametrize(
    ("stages", "tolerance"),
    [
        (RIDGE, 0.01),
        (
            TINY_FNO
            | {
                "approximator": {"kind": "transformer", "layers": 1},
                "training": {
                    "epochs": 60,
                    "optimizer": "adamw",
                    "learning_rate": 0.02,
                    "batch_size": 8,
                },
            },
            0.1,
        ),
    ],
    ids=["ridge", "transformer"],
)
@pytest.mark.slow
def test_clouds_of_unequal_sizes_train_and_padding_changes_nothing(tmp_path, stages, tolerance):
    points, coefficients = RNG.random((30, 40, 2)), RNG.random((30, 3))
    points[::2, 30:] = np.nan
    inputs, where = plane(coefficients, points), stored("xy")
    operator = trained(
        tmp_path,
        {"a": inputs, "u": 2 * inputs + 1, "xy": points},
        {"input": stored("a", points=where), "output": stored("u", points=where)},
        input=SQUARE,
        **stages,
    )
    assert banach.evaluate(tmp_path / "model").relative_l2 < tolerance
    padded = operator.predict(inputs[:1], input_points=points[:1])[0]
    assert np.isnan(padded[30:]).all()
    assert (
        relative(padded[:30], operator.predict(inputs[0, :30], input_points=points[0, :30])) < 1e-4
    )


def test_named_fields_and_a_parameter_are_joined_in_training_and_prediction(cli, tmp_path):
    (a, _), (b, _), offset = (
        heat_pairs(40, circle(16)),
        heat_pairs(40, circle(16), 1),
        RNG.random(40),
    )
    trained(
        tmp_path,
        {"a": a, "b": b, "offset": offset, "u": a - b + offset[:, None]},
        {"input": [stored("a"), stored("b"), stored("offset")], "output": stored("u")},
        input=CIRCLE | {"channels": ["a", "b", "offset"]},
        output={"channels": 1},
        encoder="pca",
    )
    np.savez(tmp_path / "new.npz", offset=[0.5], b=a[:1], a=b[:1])
    cli("predict", tmp_path / "model", "--input", tmp_path / "new.npz", "--out", tmp_path / "u.npy")
    assert relative(np.load(tmp_path / "u.npy"), b[:1] - a[:1] + 0.5) < 1e-4


def test_land_is_refused_until_it_is_declared_and_then_counts_for_nothing(tmp_path):
    inputs, outputs = heat_pairs(40, circle(32))
    inputs[:, 5:9] = outputs[:, 5:9] = 1e20
    with pytest.raises(banach.BanachError, match="missing: 1e"):
        banach.train(write_problem(tmp_path, inputs, outputs), tmp_path / "model")
    data = {"input": stored("a", missing=1e20), "output": stored("u", missing=1e20)}
    operator = trained(tmp_path, {"a": inputs, "u": outputs}, data, input=CIRCLE | {"masked": True})
    assert banach.evaluate(tmp_path / "model").relative_l2 < 1e-5
    np.testing.assert_allclose(
        operator.predict(inputs[0]), np.where(outputs[0] > 1e19, np.nan, outputs[0]), atol=1e-4
    )


def test_the_loss_ignores_what_is_masked():
    from banach_plugins.training.losses.settings import L2

    mesh = banach.Grid(Domain((Axis("x", placement="cells"),)), (4,))
    functions = Functions(np.array([[[3.0, np.nan, np.nan, 4]]]), mesh, masked=True)
    assert functions.norms == pytest.approx(12.5**0.5)
    assert L2().squared_norm(functions.batch(with_mask=True)) == pytest.approx(25 / 4)


@pytest.mark.parametrize(
    ("inputs", "outputs", "data", "cause"),
    [
        (*heat_pairs(9, np.linspace(0, 2 * np.pi, 33)), {}, "grid: nodes"),
        (*(side.T for side in heat_pairs(32, circle(32))), {}, "may well be on the last"),
        (
            *heat_pairs(9, circle(32)),
            {"input": {"file": "pairs.npz", "key": "a", "select": {"x": "::5"}}},
            "divides 32",
        ),
    ],
    ids=[
        "a repeated endpoint",
        "a square array with samples last",
        "a stride that leaves the grid",
    ],
)
def test_a_trap_is_named_and_not_misread(cli, tmp_path, inputs, outputs, data, cause):
    assert (
        cause
        in cli("compile", write_problem(tmp_path, inputs, outputs, data=data), status=2).stderr
    )


def rotating_waves(count, times):
    phases = RNG.uniform(0, 6, (count, 1, 1)) + 0.3 * np.arange(times)[:, None]
    return RNG.uniform(1, 2, (count, 1, 1)) * np.sin(circle(16) - phases)


@pytest.mark.parametrize(
    ("count", "times", "steps"), [(10, 6, 5), (1, 41, 8)], ids=["by trajectory", "by time"]
)
def test_trajectories_share_no_state_across_a_split_and_roll_out(tmp_path, count, times, steps):
    states = rotating_waves(count, times)
    operator = trained(
        tmp_path, {"u": states}, {"kind": "trajectories", "states": stored("u")}, input=CIRCLE
    )
    spec = banach.load_spec(tmp_path / "s.json")
    training, test = (
        spec.data.training_pairs(spec.problem),
        spec.data.test_pairs(spec.problem, None),
    )
    for kept, held in ((training, test), training.split(0.2, seed=0)):
        first, second = (
            {*p.inputs.summary.digest, *p.outputs.summary.digest} for p in (kept, held)
        )
        assert second
        assert not first & second

    by_step = banach.evaluate(tmp_path / "model").by_step
    assert [each.step for each in by_step] == list(range(1, steps + 1))
    assert by_step[-1].relative_l2 < 1e-4
    assert by_step[0].persistence == pytest.approx(2 * np.sin(0.15), rel=1e-4)
    assert relative(operator.predict(states[:, 0], steps=4), states[:, 1:5]) < 1e-4


@pytest.mark.parametrize(
    "stages",
    [RIDGE, TINY_FNO | {"training": {"epochs": 3, "optimizer": "adamw"}}],
    ids=["pca", "fno"],
)
def test_streaming_gives_the_model_that_memory_does(tmp_path, stages):
    new = heat_pairs(3, circle(32), seed=1)[0]
    streamed, in_memory = (
        banach.train(
            write_problem(tmp_path, data={"stream": stream}, **stages), tmp_path / str(stream)
        ).predict(new)
        for stream in (True, False)
    )
    assert relative(streamed, in_memory) < 1e-5


@pytest.mark.slow
def test_a_streamed_file_is_never_whole_in_memory(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("banach.data.streams._CHUNK_VALUES", 2**15)
    monkeypatch.setattr("banach.model.novelty._MOST_SAMPLES", 50)
    inputs, outputs = heat_pairs(1500, circle(2048))
    with h5py.File(path := tmp_path / "d.h5", "w") as file:
        file.update(a=inputs, u=outputs)
    data = {
        "input": {"file": "d.h5", "key": "a"},
        "output": {"file": "d.h5", "key": "u"},
        "stream": True,
    }
    monkeypatch.setattr("banach.io.values.STREAMED_BYTES", 2**20)
    monkeypatch.setattr("banach.io.writing.CHUNK_BYTES", 2**20)
    spec = write_problem(tmp_path, data=data)
    importlib.import_module("banach.training.run")  # so that imports are not counted
    tracemalloc.start()
    banach.train(spec, tmp_path / "model")
    cli("predict", tmp_path / "model", "--input", path, "--out", tmp_path / "u.npy")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < inputs.nbytes
    assert relative(np.load(tmp_path / "u.npy"), outputs) < 1e-5


def test_a_file_that_names_its_axes_is_predicted_from_as_it_was_trained_on(cli, tmp_path):
    states = rotating_waves(10, 3)
    with h5py.File(path := tmp_path / "d.hdf5", "w") as file:
        file.update({"tensor": states, "x-coordinate": circle(16)})
    frames = [{"file": "d.hdf5", "key": "tensor", "select": {"time": time}} for time in (0, 2)]
    trained(tmp_path, {}, dict(zip(("input", "output"), frames, strict=True)), input=CIRCLE)
    cli("predict", tmp_path / "model", "--input", path, "--out", tmp_path / "u.npy")
    assert relative(np.load(tmp_path / "u.npy"), states[:, 2]) < 1e-5
