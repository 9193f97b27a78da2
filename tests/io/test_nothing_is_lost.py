"""`predict` never writes over what is read, and leaves nothing stale."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import banach
from labelled import EXACT, REGION, files, weather


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    data = weather(100)
    np.save(folder / "heat.npy", data.heat.values)
    np.save(folder / "new.npy", data.heat.values[:3])
    for index, half in enumerate(np.split(data.rise.values, 2)):
        np.save(folder / f"rise{index}.npy", half)
    (folder / "link.npy").symlink_to("heat.npy")
    stored = files({"file": str(folder / "heat.npy")}, {"file": str(folder / "rise*.npy")})
    banach.train({"input": REGION, **EXACT, "data": stored}, folder / "model")
    return folder


@pytest.fixture(autouse=True)
def _in_the_project(project, monkeypatch):
    monkeypatch.chdir(project)


@pytest.mark.parametrize(
    "out", ["new.npy", "heat.npy", "link.npy", "rise1.npy", "rise_new.npy", "model/history.csv"]
)
def test_a_file_that_the_command_its_spec_or_its_model_reads_is_not_written(cli, project, out):
    before = {path: path.read_bytes() for path in project.rglob("*") if path.is_file()}
    result = cli("predict", "model", "--input", "new.npy", "--out", out, status=2)
    assert "is also an input" in result.stderr
    assert {path: path.read_bytes() for path in project.rglob("*") if path.is_file()} == before


def test_a_new_result_leaves_no_stale_bounds(cli):
    cli("predict", "model", "--input", "new.npy", "--out", "u.npy", "--interval", 0.9)
    assert (np.load("u.lower.npy") <= np.load("u.upper.npy")).all()
    cli("predict", "model", "--input", "new.npy", "--out", "u.npy")
    assert [path.name for path in Path().glob("u.*")] == ["u.npy"]


def test_bounds_and_flags_are_written_with_the_result(cli):
    np.save("odd.npy", np.load("new.npy") * np.reshape([1, 100, 1], (3, 1, 1)))
    cli("predict", "model", "--input", "odd.npy", "--out", "u.nc", "--interval", 0.9)
    found = xr.load_dataset("u.nc")
    assert found.unusual.values.tolist() == [False, True, False]
    width = banach.load("model").interval(0.9)[0]
    np.testing.assert_allclose(found.output_upper - found.output_lower, 2 * width, atol=1e-11)
