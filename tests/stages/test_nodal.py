"""`nodal-pca`: fits by node on a mesh that is morphed, and refusals of any other mesh."""

import numpy as np
import pytest

import banach
from banach import BanachError
from banach.geometry import CellMesh
from labelled import assert_close
from plates import BOX, rectangle, write_plates

UNIT, TRIANGLES = rectangle(1, 6, np.random.default_rng(0))
NODAL = {"kind": "nodal-pca", "components": 4}
STAGES = {"encoder": NODAL, "approximator": "linear", "decoder": NODAL}


def morphed(width):
    return UNIT * [width, 1]


def truth(width, load):
    """It is linear in both by node, with a kink that moves with the shape."""
    return width * abs(UNIT[:, 0] - 0.36) + load * UNIT[:, 1]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("morphed")
    widths, loads = np.random.default_rng(1).uniform(1.2, 2, (2, 12))
    np.savez(
        folder / "d.npz",
        points=[morphed(width) for width in widths],
        triangles=TRIANGLES,
        load=1e6 * loads,
        u=list(map(truth, widths, loads)),
    )
    return folder


@pytest.fixture(scope="module")
def model(folder):
    file = str(folder / "d.npz")
    data = {
        "kind": "files",
        "shape": {"file": file, "key": "points", "cells": {"key": "triangles"}},
        "input": {"file": file, "key": "load", "axes": ["sample"]},
        "output": {"file": file, "key": "u"},
    }
    space = {"domain": BOX, "channels": ["load"], "features": ["distance"]}
    banach.train({"input": space, "data": data, **STAGES}, folder / "model")
    return banach.load(folder / "model")


def predict(model, nodes, cells=TRIANGLES, **options):
    mesh = CellMesh.of_array(nodes, cells)
    return model.predict(np.array([1.5e6]), input_points=mesh, **options).ravel()


def renumbered(order):
    return morphed(1.7)[order], np.argsort(order)[TRIANGLES]


def test_a_map_that_is_linear_by_node_is_exact_on_a_new_shape(model):
    assert_close(predict(model, morphed(1.7)), truth(1.7, 1.5), 1e-5)


def test_another_order_of_nodes_is_refused(model):
    swapped = np.arange(len(UNIT))
    swapped[TRIANGLES[0, :2]] = TRIANGLES[0, 1::-1]
    for order in (swapped, swapped[::-1]):
        with pytest.raises(BanachError, match="not the 42 nodes of the training meshes"):
            predict(model, *renumbered(order))


def test_a_mesh_with_one_more_node_is_refused(model):
    points = np.vstack([morphed(1.7), morphed(1.7)[TRIANGLES[0]].mean(axis=0)])
    split = [
        [first, second, 42]
        for first, second in zip(TRIANGLES[0], np.roll(TRIANGLES[0], -1), strict=True)
    ]
    with pytest.raises(BanachError, match="not the 42 nodes"):
        predict(model, points, np.vstack([split, TRIANGLES[1:]]))


def test_the_nodes_of_another_shape_are_refused_as_a_query(model):
    with pytest.raises(BanachError, match="only at the nodes of the input's own mesh"):
        predict(model, morphed(1.7), points=morphed(1.5))


def test_meshes_with_other_cells_cannot_be_trained_on(tmp_path):
    write_plates(tmp_path / "cases", 6)
    cases = {"file": str(tmp_path / "cases/*.vtu")}
    data = {"kind": "files", "shape": cases, "output": cases | {"key": "stress"}}
    spec = {"input": {"domain": BOX, "channels": 0}, "output": {"channels": 1}, "data": data}
    with pytest.raises(BanachError, match="meshes with the same cells"):
        banach.train(spec | STAGES)


@pytest.mark.slow
def test_init_chooses_a_fit_by_node_for_a_morphed_mesh(cli, folder):
    arrays = folder / "d.npz", "--input", "load", "--output", "u"
    cli("init", *arrays, "--minutes", "0", "--out", folder / "spec.yaml")
    spec = banach.load_spec(folder / "spec.yaml")
    assert (spec.encoder.kind, spec.approximator.kind) == ("nodal-pca", "linear")
