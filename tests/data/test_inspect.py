import json

import numpy as np
import pandas as pd
import xarray as xr


def described(cli, path):
    return {
        each["key"]: each for each in json.loads(cli("inspect", path, "--json").stdout)["arrays"]
    }


def test_inspect_shows_what_a_file_declares_and_a_likely_fill_value(cli, tmp_path):
    values = 280 + np.arange(12.0).reshape(3, 4)
    values[0, :2] = -999, np.nan
    longitude = ("lon", [0.0, 90, 180, 270], {"units": "degrees_east", "modulo": 360})
    fields = {"sst": (("run", "lon"), values, {"units": "kelvin"})}
    xr.Dataset(fields, {"run": ["a", "b", "c"], "lon": longitude}).to_netcdf(
        path := tmp_path / "a.nc"
    )

    sst = described(cli, path)["sst"]
    assert (sst["axes"], sst["units"], sst["greatest"]) == (["run", "lon"], "kelvin", 291)
    assert (sst["likely_fill"], round(12 * sst["missing"], 9)) == (-999, 1)
    expected = {"first": 0, "last": 270, "units": "degrees_east", "periodic": True}
    assert sst["coordinates"]["lon"] == expected
    lines = [" ".join(line.split()) for line in cli("inspect", path).stdout.splitlines()]
    assert {"lon 0 270 degrees_east periodic", "run a c"} <= set(lines)
    assert any("kelvin" in line and "-999 is likely a fill value" in line for line in lines)


def test_inspect_lists_every_column_of_a_wide_table(cli, tmp_path):
    table = pd.DataFrame({f"p{n} (Pa)": [n, -1, 0.5] for n in range(40)}, [7, 9, 20])
    table.insert(0, "material", ["steel", "brass", "steel"])
    table.to_csv(path := tmp_path / "t.csv", index_label="id")

    found = described(cli, path)
    assert found["values"]["columns"] == ["material", *(f"p{n}" for n in range(40))]
    assert found["values"]["coordinates"]["id"]["last"] == 20
    assert (found["p39"]["greatest"], found["p39"]["units"]) == (39, "Pa")
    assert found["material"]["note"] == "2 different: steel, brass"
    assert "11 more columns" in cli("inspect", path).stdout


def test_control_codes_from_a_file_stay_text(cli, tmp_path):
    np.savez(path := tmp_path / "a.npz", **{"\x1b[2Jred\x9b\n": np.ones(3)})
    assert r"\x1b[2Jred\x9b\n" in cli("inspect", path).stdout

    (table := tmp_path / "\x1b[31m.csv").write_text("just words")
    assert r"\x1b[31m.csv:1:" in cli("inspect", table, status=2).stderr
