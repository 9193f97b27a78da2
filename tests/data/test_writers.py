import json
import resource
import signal
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import xarray as xr

from banach import BanachError
from banach.io import find_entry, lazy_array, write_result, writing
from banach.io.storage import write_atomically

LABELLED = [".npz", ".mat", ".h5", ".nc", ".zarr"]
VALUES = np.random.default_rng(0).standard_normal((3, 4, 5, 2)).astype(np.float32)
VALUES[1, 2, 3] = np.nan
CASES = ["007", "=1+1", "Müller, 2"]


def result_of(dims, values, coords, name="u", units="K", bounds=True):
    fields = {name: (dims, values, {"role": "prediction", "units": units})}
    if bounds:
        fields[f"{name}_lower"] = (dims, values - 1, {"role": "lower", "units": units})
        fields[f"{name}_upper"] = (dims, values + 1, {"role": "upper", "units": units})
        fields["unusual"] = ("case", np.arange(len(values)) == 1, {"role": "flag"})
    attrs = {"case_dimension": "case", "channel_dimension": "channel"}
    return xr.Dataset(fields, coords, attrs)


ON_A_GRID = result_of(
    ("case", "lat", "lon", "channel"),
    VALUES,
    {
        "case": CASES,
        "lat": ("lat", [60.0, 30, 0, -45], {"units": "degrees_north", "periodic": False}),
        "lon": ("lon", np.arange(5) * 72.0, {"units": "degrees_east", "periodic": True}),
        "channel": ["east", "north"],
    },
)
AT_POINTS = result_of(
    ("case", "point"),
    VALUES[:, 0, :, 0],
    {
        "case": [0, 7, 12],
        "x": (("case", "point"), VALUES[:, 1, :, 0], {"units": "m"}),
        "y": ("point", np.arange(5.0)),
    },
)
ONE_SCALAR = result_of(("case",), np.zeros(1), {"case": ["only"]})
ONE_FIELD = xr.Dataset({"u": (("x", "y"), VALUES[0, :, :1, 0], {"role": "prediction"})})


@pytest.mark.parametrize("suffix", LABELLED)
@pytest.mark.parametrize("result", [ON_A_GRID, AT_POINTS, ONE_SCALAR, ONE_FIELD], ids=range(4))
def test_a_reader_gives_back_what_its_writer_saved(tmp_path, suffix, result):
    path = tmp_path / f"result{suffix}"
    assert write_result(path, result) == [path] == list(tmp_path.iterdir())
    for name, expected in result.items():
        found = find_entry(path, name)
        xr.testing.assert_identical(found.compute(), expected)
        assert found.dtype == expected.dtype


def test_other_programs_open_the_results(tmp_path):
    for suffix in LABELLED:
        write_result(tmp_path / f"r{suffix}", ON_A_GRID)
    for opened in (xr.open_dataset(tmp_path / "r.nc"), xr.open_zarr(tmp_path / "r.zarr")):
        with opened:
            xr.testing.assert_equal(opened, ON_A_GRID)
            assert opened["u"].units == "K"
    with np.load(tmp_path / "r.npz", allow_pickle=False) as arrays:
        np.testing.assert_array_equal(arrays["u"], VALUES)
        assert arrays["case"].tolist() == CASES
        assert json.loads(arrays["banach_labels"].item())["u"]["attrs"]["units"] == "K"
    variables = scipy.io.loadmat(tmp_path / "r.mat", simplify_cells=True)
    np.testing.assert_array_equal(variables["u_upper"], VALUES + 1)
    assert variables["case"].tolist() == CASES


@pytest.mark.parametrize("suffix", LABELLED)
def test_illegal_names_become_legal_and_stay_distinct(tmp_path, suffix):
    names = ["*/u", "a/b", "a_b", "../up", "file", "banach_labels"]
    fields = {name: ("x/y", np.full(2, float(i))) for i, name in enumerate(names)}
    write_result(path := tmp_path / f"r{suffix}", xr.Dataset(fields, {"x/y": [3, 4]}))
    for number, key in enumerate(["u", "a_b_2", "a_b", "up", "file", "banach_labels_2"]):
        found = find_entry(path, key)
        assert found.sel(x_y=4) == number
        assert found.attrs.get("original_name", key) == names[number]


@pytest.mark.parametrize("suffix", LABELLED)
def test_dates_are_saved_as_numbers_with_their_units(tmp_path, suffix):
    days = pd.date_range("2020-02-28", periods=3)
    result = result_of(("case",), np.arange(3.0), {"case": days}, bounds=False)
    write_result(path := tmp_path / f"r{suffix}", result)
    found = xr.decode_cf(find_entry(path).to_dataset())
    np.testing.assert_array_equal(found["case"], days)


def test_npy_joins_fields_as_channels_and_leaves_no_stale_bounds(tmp_path):
    pressure = ON_A_GRID.isel(channel=0, drop=True).drop_vars("unusual")
    pressure = pressure.rename({name: name.replace("u", "p", 1) for name in pressure})
    both = ON_A_GRID.merge(pressure.transpose("case", "lon", "lat"))
    written = write_result(tmp_path / "u.npy", both)
    assert [path.name for path in written] == ["u.npy", "u.lower.npy", "u.upper.npy"]
    for path, shift in zip(written, (0, -1, 1), strict=True):
        np.testing.assert_array_equal(np.load(path), VALUES[..., [0, 1, 0]] + shift)

    write_result(tmp_path / "u.npy", ONE_FIELD)
    assert list(tmp_path.iterdir()) == [tmp_path / "u.npy"]
    np.testing.assert_array_equal(np.load(tmp_path / "u.npy"), VALUES[0, :, :1, 0])


def test_csv_has_a_row_for_each_case_and_its_text_stays_text(tmp_path):
    ids = ["=1+1", "-a", "@b", "+c", "'=d", "007", "# e", "Total", "NA", 'f;"g"']
    values = np.arange(20.0).reshape(10, 2) ** 1.5
    values[0] = np.nan
    result = result_of(("case", "channel"), values, {"case": ids, "channel": ["=lift", "drag"]})
    write_result(path := tmp_path / "r.csv", result)
    raw = pd.read_csv(path, header=None, dtype=str, keep_default_na=False)
    assert not any(cell[0] in "=+-@" for cell in (*raw[0], *raw.iloc[0]))

    table = find_entry(path)
    assert table.index.tolist() == ids
    np.testing.assert_array_equal(table[["=lift", "drag"]], values)
    np.testing.assert_array_equal(table["drag_lower"], values[:, 1] - 1)
    assert table["unusual"].tolist() == [i == 1 for i in range(10)]
    assert table.attrs["units"]["=lift_upper"] == "K"


@pytest.mark.parametrize("units", ["", "m/s"])
@pytest.mark.parametrize("bounds", [False, True])
def test_csv_heads_a_curve_by_its_coordinates(tmp_path, units, bounds):
    x, values = [-0.5, 0.1, 0.2, 1.0, 4.0], VALUES[:, 2, :, 0].astype(float)
    result = result_of(("case", "x"), values, {"case": [5, 3, 9], "x": x}, "u", units, bounds)
    write_result(path := tmp_path / "r.csv", result)
    table = find_entry(path)
    assert table.index.tolist() == [5, 3, 9]
    assert [float(header) for header in table.columns[:5]] == x
    assert table.attrs["units"].get("-0.5", "") == units
    np.testing.assert_array_equal(table.iloc[:, :5], values)
    if bounds:
        np.testing.assert_array_equal(table["u_upper x=0.2"], values[:, 2] + 1)


def test_csv_has_a_row_for_each_point_of_a_plane_or_a_cloud(tmp_path):
    write_result(path := tmp_path / "r.csv", ON_A_GRID)
    table = find_entry(path)
    assert table.attrs["units"]["lat"] == "degrees_north"
    found = table.set_index(["lat", "lon"], append=True).to_xarray().reindex_like(ON_A_GRID)
    np.testing.assert_array_equal(found["north"].astype(np.float32), VALUES[..., 1])

    write_result(path, AT_POINTS)
    found = find_entry(path).loc[7, ["x", "y", "u"]].to_numpy(np.float32).T
    np.testing.assert_array_equal(found, [VALUES[1, 1, :, 0], range(5), VALUES[1, 0, :, 0]])


@pytest.mark.parametrize("suffix", [".npy", ".h5", ".nc", ".zarr"])
def test_a_large_result_is_never_in_memory_at_once(tmp_path, monkeypatch, suffix):
    write_result(tmp_path / f"warm{suffix}", ONE_FIELD)
    monkeypatch.setattr(writing, "CHUNK_BYTES", 2**22)
    shape = (64, 2**17)  # 64 MiB

    def read(index):
        return np.add.outer(np.arange(64.0)[index[0]], np.zeros(shape[1])[index[1]])

    result = result_of(("case", "x"), lazy_array(shape, float, read), {}, bounds=False)
    tracemalloc.start()
    write_result(path := tmp_path / f"r{suffix}", result)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**25
    np.testing.assert_array_equal(find_entry(path)[:, -1], np.arange(64))


@contextmanager
def full_disk():
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**18, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("suffix", [*LABELLED, ".npy", ".csv"])
def test_a_failed_write_names_the_file_and_leaves_the_old_result(tmp_path, capsys, suffix):
    write_result(path := tmp_path / f"r{suffix}", ON_A_GRID)
    before, names = contents(tmp_path), set(tmp_path.iterdir())
    large = result_of(("case",), np.random.default_rng(0).random(2**16), {}, bounds=False)
    with full_disk(), pytest.raises(OSError, match=str(path)) as failure:
        write_result(path, large)
    assert "partial" not in str(failure.value)
    assert contents(tmp_path) == before
    assert set(tmp_path.iterdir()) == names


def test_a_failed_atomic_write_names_the_file(tmp_path):
    with full_disk(), pytest.raises(OSError, match=f"File too large: '{tmp_path}/weights'"):
        write_atomically(tmp_path / "weights", bytes(2**19))
    assert not set(tmp_path.iterdir())


def test_a_failure_while_files_are_moved_in_puts_the_old_ones_back(tmp_path, monkeypatch):
    write_result(tmp_path / "u.npy", ON_A_GRID)
    before, replace = contents(tmp_path), Path.replace

    def failing(source, target):
        if source.parent.name == "new" and "upper" in source.name:
            raise OSError(5, "Input/output error")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(OSError, match=r"u\.npy"):
        write_result(tmp_path / "u.npy", AT_POINTS)
    assert contents(tmp_path) == before


def test_only_a_zarr_store_is_replaced(tmp_path):
    ON_A_GRID.drop_vars(["case", "channel"]).to_zarr(
        path := tmp_path / "r.zarr", consolidated=False
    )
    write_result(path, ONE_FIELD)
    assert list(xr.open_zarr(path)) == ["u"]

    (path / "notes.txt").write_text("mine")
    for folder in ("other.zarr", "r.nc"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "0").write_text("mine")
    before = contents(tmp_path)
    for name in ("r.zarr", "other.zarr", "r.nc"):
        with pytest.raises(BanachError, match="is a folder"):
            write_result(tmp_path / name, ONE_FIELD)
    assert contents(tmp_path) == before


def test_an_unknown_suffix_is_refused_with_the_known_ones(tmp_path):
    with pytest.raises(BanachError, match=r"\.csv, .*\.nc, .*\.zarr"):
        write_result(tmp_path / "r.xlsx", ONE_FIELD)
