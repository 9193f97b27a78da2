"""Networks that step: streamed from disk, fine-tuned, and on a mesh of each run's own."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from driven_waves import DATA, driven_waves, known_until
from scipy.spatial import Delaunay
from series import write_series

import banach
from banach import BanachError
from banach.io import find_entry
from support import CIRCLE, TINY_FNO

pytestmark = pytest.mark.slow
BRIEF = {"epochs": 2, "calibration": 0, "objective": {"kind": "unrolled", "steps": 2}}


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_streamed_runs_train_the_model_that_runs_in_memory_do():
    driven_waves(8, 7).to_netcdf("waves.nc")
    spec = {"input": CIRCLE, **TINY_FNO, "training": BRIEF | {"optimizer": "adamw"}}
    start = known_until(driven_waves(1, 6, seed=1), 2)
    models = [
        banach.train(spec | {"data": DATA | {"stream": stream}}, quiet=True)
        for stream in (False, True)
    ]
    xr.testing.assert_allclose(*(model.rollout(start, 4) for model in models), atol=1e-5)

    with pytest.raises(BanachError, match="keep its history"):
        banach.train(spec | {"data": DATA | {"history": 1}}, start=models[0], quiet=True)
    driven_waves(8, 9).isel(time=slice(None, None, 2)).to_netcdf("waves.nc")
    with pytest.raises(BanachError, match=r"steps of 0\.5, and these states are 1 apart"):
        banach.train(spec | {"data": DATA}, start=models[0], quiet=True)


def test_each_run_may_have_a_mesh_of_its_own_whose_total_is_kept(cli):
    def write_run(name, side, frames):
        x, y = np.meshgrid(np.linspace(0, 1, side) ** 2, np.linspace(0, 1, 4))
        points = np.stack([x.ravel(), y.ravel()], axis=1)
        triangles = Delaunay(points).simplices
        states = 1 + 0.8 ** np.arange(frames)[:, None] * (points[:, 0] - 0.5) * side
        write_series(name, points, [("triangle", triangles)], states)
        areas = abs(np.linalg.det(points[triangles[:, 1:]] - points[triangles[:, :1]])) / 2
        return lambda values: values[:, triangles].mean(axis=-1) @ areas

    for run in range(6):
        write_run(f"run{run}", 4 + run, 4 + run % 2)
    spec = {
        "input": {
            "domain": {"x": [0, 1], "y": [0, 1]},
            "channels": ["T"],
            "features": ["distance"],
        },
        "encoder": {"kind": "lift", "width": 8},
        "approximator": {"kind": "slice-attention", "layers": 1, "heads": 1, "slices": 4},
        "decoder": {"kind": "project", "hidden": 8},
        "step": {"conserve": True},
        "data": {"kind": "trajectories", "states": {"file": "run*.pvd", "key": "T"}, "history": 2},
        "training": BRIEF,
    }
    banach.train(spec, "model", quiet=True)
    totals = [write_run(f"start{run}", side, 2) for run, side in enumerate((5, 11))]
    cli("predict", "model", "--input", "start*.pvd", "--steps", 3, "--out", "future")
    for run, total in enumerate(totals):
        found = find_entry(Path(f"future/start{run}.pvd"), "T")
        assert found.time.values.tolist() == [4, 6, 8]
        np.testing.assert_allclose(total(found.values), 1, rtol=1e-5)
