"""The same labelled data give the same predictions, however they are stored."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import banach
from banach.io import find_entry, write_result
from labelled import REGION, assert_close, files, weather

FORMATS = [".nc", ".h5", ".zarr", ".npz", ".mat"]
#: The fit is far from exact, so a different split or pairing would show.
SPEC = {
    "input": REGION | {"channels": ["heat", "speed", "depth"]},
    "output": {"channels": 1},
    "encoder": {"kind": "pca", "components": 6},
    "approximator": "kernel",
    "decoder": {"kind": "pca", "components": 6},
    "hardware": {"precision": "float64"},
}


def problem(count, seed):
    data = weather(count, seed=seed)
    values = np.random.default_rng(seed).uniform(1, 2, (count, 2))
    table = pd.DataFrame(values, data.run.to_index(), ["speed", "depth"])
    data["rise"] = np.tanh(data.rise) * table.speed.to_xarray() + table.depth.to_xarray()
    return data, table


def save_field(field, stem, rng):
    """In a random format, order of axes, direction of each, and order of cases."""
    directions = {axis: slice(None, None, rng.choice([1, -1])) for axis in ("lat", "lon")}
    field = field.isel(run=rng.permutation(field.run.size), **directions)
    field = field.transpose(*rng.permutation(field.dims).tolist()).assign_attrs(role="prediction")
    path = Path(stem + rng.choice(FORMATS))
    if path.suffix == ".nc":
        field.to_netcdf(path)
    else:
        write_result(path, field.to_dataset())
    return {"file": str(path), "key": field.name}


def save_table(table, stem, rng):
    shuffled = table.iloc[rng.permutation(len(table)), rng.permutation(table.shape[1])]
    shuffled.to_csv(f"{stem}.csv", sep=rng.choice([",", ";", "\t"]))
    return {"file": f"{stem}.csv"}


@pytest.fixture(scope="module")
def expected():
    (data, table), (new, new_table) = problem(40, 0), problem(5, 1)
    return (
        banach.train(SPEC, data=([data.heat, table], data.rise)).predict([new.heat, new_table]).rise
    )


@pytest.mark.parametrize("seed", range(8))
def test_format_axis_order_direction_column_order_row_order_and_units_change_nothing(
    seed, expected, cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(seed)
    scales = 10.0 ** rng.uniform(-6, 6, 4)
    offsets = scales * rng.uniform(-300, 300, 4)

    def saved(count, seed, stem):
        data, table = problem(count, seed)
        heat = save_field(data.heat * scales[0] + offsets[0], f"{stem}-heat", rng)
        rise = save_field(data.rise * scales[1] + offsets[1], f"{stem}-rise", rng)
        return [heat, save_table(table * scales[2:] + offsets[2:], stem, rng)], rise

    banach.train(SPEC | {"data": files(*saved(40, 0, "training"))}, "model")
    (heat, table), _ = saved(5, 1, "new")
    out = Path("out" + FORMATS[seed % len(FORMATS)])
    cli("predict", "model", "--input", heat["file"], "--input", table["file"], "--out", out)
    found = (find_entry(out, "rise").compute() - offsets[1]) / scales[1]
    found = found.sortby(["run", "lat", "lon"]).transpose(*expected.dims)
    assert list(found.run.values) == list(expected.run.values)
    assert_close(found.lat, expected.lat)
    assert_close(found, expected)
