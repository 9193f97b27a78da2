"""Mesh files open with their fields and tags, or are refused with the cause."""

import subprocess
from pathlib import Path

import meshio
import numpy as np
import pytest

from banach import BanachError
from banach.geometry import boundary_of
from banach.io import Unreadable, entries_in, find_entry
from banach.io.entries import reader_for

POINTS = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [2, 0, 0]], float)
CELLS = [("quad", [[0, 1, 2, 3]]), ("triangle", [[1, 4, 2]])]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def house(time=0.0):
    nodal = {"T": POINTS[:, 0] + time, "U": 2 * POINTS}
    return meshio.Mesh(POINTS, CELLS, nodal, {"p": [[7.0], [8.0]]})


@pytest.mark.parametrize("suffix", [".vtu", ".vtk", ".xdmf"])
def test_mixed_cells_and_their_fields_are_read_and_written_again(suffix):
    path = Path("house" + suffix)
    house().write(path)
    entries = entries_in(path)
    np.testing.assert_array_equal(entries["mesh"].attrs["mesh"].weights("cell"), [1, 0.5])
    np.testing.assert_array_equal(entries["U"].sel(channel="U_y"), 2 * POINTS[:, 1])
    assert (entries["p"].dims, entries["p"].values.tolist()) == (("cell",), [7, 8])
    reader_for(path).add_fields(path, Path("copy.vtu"), {'<"q">': np.array([1.0, 2.0])}, "cell")
    assert find_entry(Path("copy.vtu"), '<"q">').values.tolist() == [1, 2]
    np.testing.assert_array_equal(find_entry(Path("copy.vtu"), "T"), POINTS[:, 0])


def test_physical_groups_are_tags():
    numbers = [[5], [1], [1]]
    mesh = meshio.Mesh(
        POINTS,
        [("line", [[3, 0]]), *CELLS],
        point_data={"T": POINTS[:, 0]},
        cell_data={"gmsh:physical": numbers, "gmsh:geometrical": numbers},
        field_data={"clamp": np.array([5, 1]), "body": np.array([1, 2])},
    )
    meshio.write("house.msh", mesh, "gmsh22")
    np.testing.assert_array_equal(find_entry(Path("house.msh"), "T"), POINTS[:, 0])
    found = find_entry(Path("house.msh")).attrs["mesh"]
    assert {name: nodes.tolist() for name, nodes in found.tags.items()} == {"clamp": [0, 3]}
    assert boundary_of(found).part(found.tags["clamp"]).normals.tolist() == [[-1, 0, 0]]


def test_a_series_is_in_the_order_of_its_times():
    for time in (10, 2):
        house(time).write(f"{time}.vtu")
    listed = "".join(f'<DataSet timestep="{time}" file="{time}.vtu"/>' for time in (10, 2))
    Path("run.pvd").write_text(f"<VTKFile><Collection>{listed}</Collection></VTKFile>")
    np.testing.assert_array_equal(find_entry(Path("run.pvd"), "T").isel(point=1), [3, 11])
    Path("2.vtu").unlink()
    with pytest.raises(BanachError, match=r"lists 2.vtu, which is not there"):
        entries_in(Path("run.pvd"))


def test_a_field_that_cannot_be_read_is_named_and_spoils_nothing():
    house().write("house.vtu", binary=False)
    text = '<PointData><Array type="String" Name="notes" format="ascii">97 0</Array>'
    Path("house.vtu").write_text(Path("house.vtu").read_text().replace("<PointData>", text))
    entries = entries_in(Path("house.vtu"))
    assert isinstance(entries["notes"], Unreadable)
    np.testing.assert_array_equal(entries["T"], POINTS[:, 0])


def test_a_cut_file_is_refused():
    house().write("house.vtu")
    Path("house.vtu").write_bytes(Path("house.vtu").read_bytes()[:-300])
    with pytest.raises(BanachError, match=r"cannot read house.vtu"):
        entries_in(Path("house.vtu"))


def test_a_crash_in_vtk_is_only_an_error(monkeypatch):
    pytest.importorskip("vtkmodules")
    run = subprocess.run
    crash = ["-c", "import os; os.abort()"]
    monkeypatch.setattr(
        "subprocess.run", lambda words, **options: run([words[0], *crash], **options)
    )
    Path("case.foam").touch()
    with pytest.raises(BanachError, match="VTK crashed"):
        entries_in(Path("case.foam"))


@pytest.mark.parametrize(
    ("name", "field", "volume"),
    [
        ("no_checkpoint.xdmf", "f_5", 1),
        ("mesh_ts_1_t_1_000000.pvtu", "displacement", 1),
        ("2D_single_fracture_HT_2D_single_fracture.pvd", "temperature", 200),
        ("case.foam", "U", 0.1 * 0.1 * 0.01),
        ("cylinder_Re35.case", "velocity", 15 * 7.5 - np.pi / 4),
        ("disk_out_ref.ex2", "Temp", None),
    ],
)
def test_real_solver_files_open_with_their_fields(shared_data, name, field, volume):
    (path,) = (shared_data / "solver_files").rglob(name)
    if path.suffix in (".foam", ".case", ".ex2"):
        pytest.importorskip("vtkmodules")
    array = find_entry(path, field)
    assert np.ptp(array.values) > 0
    array.attrs["mesh"].check()
    if volume:
        assert array.attrs["mesh"].weights("point").sum() == pytest.approx(volume, rel=1e-4)


@pytest.mark.parametrize(("name", "cause"), [("elder", "hyperslabs"), ("checkpoint", "degree of")])
def test_real_solver_files_that_cannot_be_read_say_why(shared_data, name, cause):
    (path,) = (shared_data / "solver_files").rglob(f"{name}.xdmf")
    with pytest.raises(BanachError, match=cause):
        entries_in(path)
