"""From a folder of meshes and a table of loads to the same files with a field added."""

from pathlib import Path

import meshio
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import banach
from banach import BanachError
from banach.geometry import CellMesh
from banach.model.report.meshes import draw_cells
from labelled import assert_close
from plates import BOX, depth, rectangle, write_plates

NAMES = ["load", "material=oak", "material=steel"]
NETWORK = {
    "encoder": {"kind": "lift", "width": 8, "coordinates": False},
    "approximator": {
        "kind": "token-attention",
        "layers": 1,
        "heads": 1,
        "tokens": 2,
        "harmonics": 1,
    },
    "decoder": {"kind": "project", "hidden": 8},
    "training": {"epochs": 150, "batch_size": 8},
}


def spec_for(folder, output="stress"):
    cases = str(folder / "cases/*.vtu")
    data = {
        "kind": "files",
        "shape": {"file": cases},
        "input": {"file": str(folder / "cases.csv"), "columns": ["load", "material"]},
        "output": {"file": cases, "key": output},
    }
    return {
        "input": {"domain": BOX, "channels": NAMES, "features": ["distance"]},
        "data": data,
        **NETWORK,
    }


def pairs_of(spec):
    checked = banach.load_spec(spec)
    return checked.data.training_pairs(checked.problem)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plates")
    write_plates(folder / "cases", 30)
    banach.train(spec_for(folder), folder / "model")
    return folder / "model"


@pytest.mark.parametrize("output", ["stress", "energy"])
def test_loads_features_and_weights_belong_to_their_own_mesh(tmp_path, output):
    write_plates("cases", 6)
    pairs = pairs_of(spec_for(tmp_path, output))
    mesh = pairs.outputs.mesh
    load, oak, steel, distance = pairs.inputs.values.swapaxes(0, 1)
    expected = load + oak + 3 * steel + 4 * distance
    assert_close(pairs.outputs.values[:, 0][mesh.mask], expected[mesh.mask])
    widths = [cells.points[:, 0].max() for cells in pairs.outputs.cells]
    assert_close(np.vecdot(mesh.weights, mesh.coordinates[:, 0]), np.divide(widths, 2))


def test_predict_writes_each_file_again_with_the_new_field(cli, model):
    write_plates("new", 3, seed=1)
    cli("predict", model, "--input", "new/*.vtu", "--parameters", "new.csv", "--out", "predicted/")
    for index in range(3):
        given, found = (meshio.read(f"{name}/plate_{index}.vtu") for name in ("new", "predicted"))
        np.testing.assert_array_equal(found.points, given.points)
        np.testing.assert_array_equal(found.point_data["stress"], given.point_data["stress"])
        assert_close(found.point_data["stress_predicted"], given.point_data["stress"], 0.05)
    result = cli(
        "predict",
        model,
        "--input",
        "new/*.vtu",
        "--parameters",
        "new.csv",
        "--out",
        "new",
        status=2,
    )
    assert "is also an input" in result.stderr


def test_a_shape_may_be_bare_points(cli, model):
    points, _ = rectangle(1.7, 12, np.random.default_rng(0))
    np.save("p.npy", points)
    table = pd.DataFrame({"material": ["oak"], "load": [1.5]})
    table.to_csv("one.csv", index=False)
    cli("predict", model, "--input-points", "p.npy", "--parameters", "one.csv", "--out", "u.npy")
    expected = 2.5 + 4 * depth(points, 1.7)
    assert_close(np.load("u.npy")[0], expected, 0.05)
    found = banach.load(model).predict(table, input_points=points)
    assert_close(found.to_numpy()[0], expected, 0.05)


def test_peaks_integrals_and_the_score_by_node_are_those_of_the_written_fields(cli, model):
    write_plates("new", 3, seed=1)
    cli("predict", model, "--input", "new/*.vtu", "--parameters", "new.csv", "--out", "predicted")
    errors = []
    for path in Path("predicted").iterdir():
        mesh = meshio.read(path)
        true, found = mesh.point_data["stress"], mesh.point_data["stress_predicted"]
        triangles = mesh.cells[0].data
        corners = mesh.points[triangles]
        areas = np.linalg.norm(np.cross(*np.diff(corners, axis=1).swapaxes(0, 1)), axis=1)
        integrals = [areas @ each[triangles].sum(axis=1) for each in (found, true)]
        by_node = np.linalg.norm(found - true) / np.linalg.norm(true)
        errors.append([found.max() / true.max() - 1, integrals[0] / integrals[1] - 1, by_node])
    files = "{input: {file: new.csv}, output: {file: new/*.vtu, key: stress}}"
    score = banach.evaluate(model, [f"data.test={files}"])
    reported = [score.peak["stress"], score.integral["stress"], score.by_node]
    np.testing.assert_allclose(reported, np.abs(errors).mean(axis=0), rtol=0.01)


@pytest.mark.slow
def test_the_export_takes_any_number_of_points(model):
    onnxruntime = pytest.importorskip("onnxruntime")
    exports = banach.load(model).export("exported")
    assert exports["onnx"].input_channels == ["x", "y", "weight", *NAMES, "distance"]
    session = onnxruntime.InferenceSession("exported/model.onnx")
    for count in (6, 15):
        points, triangles = rectangle(1.8, count, np.random.default_rng(0))
        mesh = CellMesh.of_array(points, triangles)
        given = np.broadcast_to([1.5, 0, 1], (len(points), 3))
        columns = np.column_stack([points, mesh.weights("point"), given, depth(points, 1.8)])
        (found,) = session.run(None, {"input": columns[None].astype(np.float32)})
        table = pd.DataFrame({"load": [1.5], "material": ["steel"]})
        assert_close(found, banach.load(model).predict(table, input_points=mesh).to_numpy(), 1e-4)


@pytest.mark.parametrize("location", ["point", "cell"])
def test_cells_are_filled_at_their_true_aspect_and_a_hole_is_left_empty(location):
    points = np.stack(np.meshgrid(np.arange(7.0), np.arange(4.0), indexing="ij"), -1).reshape(-1, 2)
    ((kind, quads),) = CellMesh.structured(points, (7, 4)).blocks
    mesh = CellMesh(points, [(kind, np.delete(quads, 4, axis=0))])
    figure = Figure()
    axes, colours = figure.add_subplot(), {"cmap": "gray", "vmin": 0, "vmax": 6}
    draw_cells(axes, mesh, mesh.positions(location)[:, 0], location, colours)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    picture = np.asarray(canvas.buffer_rgba())[::-1, :, 0] / 255
    probes = axes.transData.transform([(1.5, 1.5), (2.5, 1.5), (2.5, 2.5)]).round().astype(int)
    np.testing.assert_allclose(
        picture[probes[:, 1], probes[:, 0]], [1, 2.5 / 6, 2.5 / 6], atol=0.02
    )
    assert probes[1, 0] - probes[0, 0] == pytest.approx(probes[2, 1] - probes[1, 1], abs=1)


def scaled(factor):
    def change(mesh):
        mesh.points *= factor

    return change


def inverted(mesh):
    mesh.cells[0].data[3] = mesh.cells[0].data[3, ::-1]


def flattened(mesh):
    mesh.cells[0].data[3, 0] = mesh.cells[0].data[3, 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (inverted, "cell 3 .* is inverted"),
        (flattened, "cell 3 .* is degenerate"),
        (scaled(1000), "other units"),
        (scaled(0.001), "other units"),
        (lambda mesh: mesh.point_data.pop("stress"), "no array 'stress'"),
    ],
)
def test_a_faulty_case_is_named(tmp_path, change, message):
    write_plates("cases", 6)
    change(mesh := meshio.read("cases/plate_4.vtu"))
    mesh.write("cases/plate_4.vtu")
    with pytest.raises(BanachError, match=rf"plate_4.vtu.*{message}"):
        pairs_of(spec_for(tmp_path))


def test_a_new_mesh_in_other_units_or_with_no_row_is_refused(cli, model):
    write_plates("new", 3, seed=1).drop("plate_1").to_csv("short.csv")
    command = ("predict", model, "--input", "new/*.vtu", "--out", "predicted", "--parameters")
    assert "'plate_1' only in the shapes" in cli(*command, "short.csv", status=2).stderr
    scaled(0.1)(mesh := meshio.read("new/plate_2.vtu"))
    mesh.write("new/plate_2.vtu")
    assert "plate_2.vtu: the shape measures 0.2" in cli(*command, "new.csv", status=2).stderr
    assert not Path("predicted").exists()


@pytest.mark.parametrize("stored", ["curvilinear", "cells from 1", "own weights"])
def test_a_shape_in_arrays_has_its_true_weights(cli, stored):
    heights = np.linspace(0.5, 1, 6)[:, None, None]
    x, y = np.meshgrid(np.linspace(0, 1, 5) ** 2, np.linspace(0, 1, 4), indexing="ij")
    x, y = np.broadcast_arrays(x, heights * y)
    points = np.stack([x, y], -1).reshape(6, 20, 2)
    corners = np.arange(20).reshape(5, 4)[:-1, :-1].reshape(-1, 1) + np.array([0, 4, 5, 1])
    along = np.convolve(np.diff(x[0, :, 0]), [1, 1])
    own = np.outer(along, [1, 2, 2, 1]).ravel()
    np.savez("d.npz", X=x, Y=y, points=points, quads=corners + 1, w=own, u=y, flat=y.reshape(6, 20))
    shape = {
        "curvilinear": {"key": ["X", "Y"], "axes": ["sample", "i", "j"]},
        "cells from 1": {"key": "points", "cells": {"key": "quads"}},
        "own weights": {"key": "points", "weights": {"key": "w"}},
    }[stored]
    output = (
        {"key": "u", "axes": ["sample", "i", "j"]} if stored == "curvilinear" else {"key": "flat"}
    )
    data = {
        "kind": "files",
        "shape": shape | {"file": "d.npz"},
        "output": output | {"file": "d.npz"},
    }
    spec = {
        "input": {"domain": BOX, "channels": 0},
        "output": {"channels": 1},
        "data": data,
        **NETWORK,
    }
    outputs = pairs_of(spec).outputs
    assert_close(np.vecdot(outputs.mesh.weights, outputs.mesh.coordinates[:, 0]), np.full(5, 0.5))
    assert_close(outputs.values[:, 0], outputs.mesh.coordinates[:, 1])
    if stored == "curvilinear":
        banach.train(spec | {"training": {"epochs": 1}}, "model")
        cli("predict", "model", "--input", "d.npz", "--out", "u.npy")
        assert np.load("u.npy").shape == (6, 5, 4)
