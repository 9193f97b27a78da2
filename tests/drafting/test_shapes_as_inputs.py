"""`banach init` on meshes, and on shapes in arrays."""

from pathlib import Path

import meshio
import numpy as np
import pandas as pd
import pytest
from scipy.spatial import ConvexHull

import banach
from banach.tools.draft import selection
from labelled import assert_close
from plates import rectangle, write_plates


def pairs_of(spec):
    return spec.data.training_pairs(spec.problem)


def test_meshes_and_a_table_draft_a_spec_that_reads_them(describe):
    table = write_plates("cases", 6)
    table.assign(poisson=0.3, job_id=[5, 3, 8, 1, 9, 2]).to_csv("loads.csv")
    spec = describe("cases/*.vtu --parameters loads.csv --input thickness --output stress")
    assert spec.input.channels == ("load", "material=oak", "material=steel", "thickness")
    assert spec.input.features == ("distance", "normal")
    # The plates are up to 2 wide, and only their width varies.
    assert spec.input.domain["y"] == (0, 1)
    assert spec.input.domain["x"][0] == 0
    assert 2 < spec.input.domain["x"][1] < 2.5
    pairs = pairs_of(spec)
    load, oak, steel, _, distance = pairs.inputs.values.swapaxes(0, 1)[:5]
    present = pairs.outputs.mesh.mask
    expected = load + oak + 3 * steel + 4 * distance
    assert_close(pairs.outputs.values[:, 0][present], expected[present])

    expanded = " ".join(map(str, sorted(Path("cases").iterdir())))
    spec = describe(f"loads.csv {expanded} --input load --output stress")
    assert (spec.input.channels, spec.data.shape.file.name) == (("load",), "plate_*.vtu")
    assert describe("cases/*.vtu --output energy").input.channels == 0
    assert "--output" in describe("cases/*.vtu", status=2)
    assert "stress" in describe("cases/*.vtu --output stres", status=2)


def test_components_are_grouped_and_tags_mark_parts_of_the_boundary(describe):
    rng = np.random.default_rng(0)
    for case in range(5):
        points, triangles = rectangle(1 + case / 9, 5, rng)
        x, y, zero = *points.T, np.zeros(len(points))
        left, bottom = (np.flatnonzero(each == 0) for each in (x, y))
        left, bottom = left[np.argsort(y[left])], bottom[np.argsort(x[bottom])]
        lines = np.concatenate([np.stack([each[:-1], each[1:]], 1) for each in (left, bottom)])
        marks = np.repeat([1, 2 + case], [len(left) - 1, len(bottom) - 1])
        fields = {"U": [x, y, zero], "S": [x, y, x + y, x * y, zero, zero]}
        meshio.write_points_cells(
            f"c{case}.vtu",
            np.stack([x, y, zero], 1),
            [("triangle", triangles), ("line", lines)],
            point_data={name: np.stack(each, 1) for name, each in fields.items()},
            cell_data={"side": [np.zeros(len(triangles), int), marks]},
        )
    spec = describe("c*.vtu --output U --output S")
    assert spec.input.tags == ("side_1",)
    assert spec.output.channels == ("U_x", "U_y", "S_xx", "S_yy", "S_zz", "S_xy")
    assert spec.output.vectors == {"U": ("U_x", "U_y")}
    assert spec.output.tensors == {"S": ("S_xx", "S_yy", "S_xy")}
    outputs = pairs_of(spec).outputs
    assert_close(outputs.values[:, -1], outputs.mesh.coordinates.prod(axis=1))


def test_a_closed_surface_has_a_normal_and_its_bare_points_have_nothing(describe):
    sphere = np.random.default_rng(0).standard_normal((400, 3))
    sphere /= np.linalg.norm(sphere, axis=1, keepdims=True)
    points = np.linspace(1, 1.2, 6)[:, None, None] * sphere
    np.savez("bare.npz", points=points, p=points[..., 0])
    np.savez("cells.npz", points=points, p=points[..., 0], faces=ConvexHull(sphere).simplices)
    assert describe("cells.npz --output p").input.features == ("normal",)
    assert describe("bare.npz --output p").input.features == ()


@pytest.mark.parametrize(
    "line",
    [
        "first.npz --output u",
        "last.npz --output u",
        "u.npy --input-points xy.npy",
        "s.npy --input-points X.npy,Y.npy",
        "odd.npz --output u --input-points odd.npz:a --cells odd.npz:b --input load",
        "u.npy --input-points xy.npy --parameters loads.csv",
    ],
)
def test_shapes_in_arrays_are_read_in_any_order_of_axes(cli, describe, line):
    heights = np.linspace(0.9, 1, 8)
    x, y = np.meshgrid(np.linspace(0, 1, 7), np.linspace(0, 1, 6), indexing="ij")
    x, y = np.broadcast_arrays(x, heights[:, None, None] * y)
    u, points = x + 2 * y, np.stack([x, y], -1).reshape(8, -1, 2)
    quads = np.arange(42).reshape(7, 6)[:-1, :-1].reshape(-1, 1) + np.array([0, 6, 7, 1])
    np.savez("first.npz", X=x, Y=y, u=u)
    np.savez("last.npz", X=x.T, Y=y.T, u=u.T)
    np.savez("odd.npz", a=points, b=quads, u=u.reshape(8, -1), load=heights)
    for name, array in {"X": x, "Y": y, "s": u}.items():
        np.save(name, array.T)
    np.save("xy.npy", points.transpose(1, 2, 0))
    np.save("u.npy", u.reshape(8, -1).T)
    pd.DataFrame({"load": heights[::-1] ** 9}).to_csv("loads.csv", index=False)
    spec = describe(line)
    assert spec.input.features == ("distance", "normal")
    assert spec.input.channels == (("load",) if "load" in line else 0)
    outputs = pairs_of(spec).outputs
    assert outputs.mesh.size == 42
    assert_close(outputs.values[:, 0], np.array([1, 2]) @ outputs.mesh.coordinates)
    if line.startswith("s.npy"):
        banach.train(spec, "model")
        cli("predict", "model", "--input-points", "X.npy,Y.npy", "--out", "found.npy")
        assert_close(np.load("found.npy"), u.swapaxes(1, 2), 0.1)


@pytest.mark.parametrize(("ratio", "chosen"), [(0.05, "token-attention"), (1e-3, "linear")])
def test_on_unlike_meshes_only_a_nearly_exact_fit_replaces_the_network(
    init, monkeypatch, ratio, chosen
):
    monkeypatch.setattr(
        selection, "_ratio", lambda spec, _: 0.8 if spec.approximator.trainable else ratio
    )
    write_plates("cases", 8)
    spec = init("cases/*.vtu --parameters cases.csv --output stress", "--minutes=0.1")
    assert spec.approximator.kind == chosen
    assert spec.training.minutes == (10 if chosen == "token-attention" else None)
