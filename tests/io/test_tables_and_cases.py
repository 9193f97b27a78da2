"""Columns are matched by header, and cases by name."""

import numpy as np
import pandas as pd
import pytest

import banach
from banach import BanachError
from banach.io.cases import matching
from labelled import EXACT, assert_close, files

X = np.linspace(0, 1, 12)
BEAM = {"input": {"domain": {}, "channels": 3}, "output": {"domain": {"x": [0, 1]}}}
SMALL = EXACT | {"encoder": {"kind": "pca", "components": 3}}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def designs(count, seed=0):
    values = np.random.default_rng(seed).uniform(1, 2, (count, 3))
    names = pd.Index([f"beam_{seed}{index:02}" for index in range(count)], name="case")
    return pd.DataFrame(values, names, ["length", "width", "load"])


def deflection(table):
    shapes = np.array([X, 3 * np.sin(np.pi * X), 0.2 * (1 - X) ** 2])
    values = table[["length", "width", "load"]].to_numpy() @ shapes
    return pd.DataFrame(values, table.index, [f"p{index}" for index in range(len(X))])


@pytest.fixture(scope="module")
def model():
    table = designs(30)
    return banach.train(
        BEAM | SMALL, data=(table, deflection(table).sample(frac=1, random_state=0))
    )


def test_a_data_frame_in_any_order_gives_a_data_frame(model):
    new = designs(4, seed=1).assign(price=7.0, note="new")[
        ["load", "note", "price", "length", "width"]
    ]
    pd.testing.assert_frame_equal(model.predict(new), deflection(new), atol=1e-6, check_names=False)


def test_a_missing_column_is_named(model):
    with pytest.raises(BanachError, match=r"no 'load'.*\n.*'loads'"):
        model.predict(designs(4).rename(columns={"load": "loads"}))


def test_a_csv_is_read_by_header_and_written_with_its_cases(model, cli):
    model.save("model")
    new = designs(4, seed=1).rename(index={"beam_100": "=1+1"})
    new[["load", "length", "width"]].to_csv("new.csv")
    cli("predict", "model", "--input", "new.csv", "--out", "out.csv")
    found = pd.read_csv("out.csv", index_col=0)
    assert not found.index[0].startswith("=")
    assert list(found.index[1:]) == list(new.index[1:])
    assert_close(found.iloc[:, : len(X)].to_numpy(), deflection(new).to_numpy())


def test_the_points_of_a_function_are_matched_by_header():
    curves = deflection(designs(30))
    spec = {"input": {"domain": {"x": [0, 1]}}, **EXACT}
    model = banach.train(spec, data=(curves, curves.cumsum(axis=1)))
    new = deflection(designs(3, seed=1))
    assert_close(model.predict(new[sorted(new)]).to_numpy(), new.cumsum(axis=1).to_numpy())
    with pytest.raises(BanachError, match="'p4'"):
        model.predict(new.drop(columns="p4"))


def test_a_text_column_is_a_category_or_is_named_as_unused(caplog):
    def with_material(table):
        return table.assign(material=np.resize(["steel", "aluminium", "oak"], len(table)))

    def truth(table):
        return deflection(table).add(
            table.material.map({"steel": 1, "aluminium": 5, "oak": 2}), axis=0
        )

    table = with_material(designs(40))
    table.to_csv("designs.csv")
    truth(table).to_csv("curves.csv")
    banach.train(BEAM | SMALL | {"data": files({"file": "designs.csv"}, {"file": "curves.csv"})})
    assert "'material' is not used" in caplog.text

    data = files({"file": "designs.csv", "columns": list(table)}, {"file": "curves.csv"})
    spec = BEAM | EXACT | {"input": {"domain": {}, "channels": 6}, "data": data}
    model = banach.train(spec | {"encoder": {"kind": "pca", "components": 6}})
    new = with_material(designs(5, seed=1)).iloc[[1, 4], ::-1]
    assert_close(model.predict(new).to_numpy(), truth(new).to_numpy())
    with pytest.raises(BanachError, match="'Steel', which the training data never had"):
        model.predict(new.assign(material="Steel"))


def test_a_table_is_joined_with_files_by_their_stems():
    table = designs(30)
    table.sample(frac=1, random_state=1).to_csv("designs.csv")
    for name, row in deflection(table).iterrows():
        np.save(f"{name}.npy", row.to_numpy())
    spec = BEAM | SMALL | {"data": files({"file": "designs.csv"}, {"file": "beam_*.npy"})}
    assert banach.train(spec).evaluate().worst < 1e-6
    table.drop("beam_007").rename(index={"beam_011": "beam_099"}).to_csv("designs.csv")
    alone = "'beam_099' only in the inputs; 'beam_007', 'beam_011' only in the outputs"
    with pytest.raises(BanachError, match=alone):
        banach.train(spec)


def test_join_order_pairs_cases_whatever_their_names():
    table = designs(30)
    curves = deflection(table).set_axis([f"{name} station" for name in np.arange(30) * 7])
    with pytest.raises(BanachError, match=r"data.join"):
        banach.train(BEAM | SMALL, data=(table, curves))
    model = banach.train(BEAM | SMALL | {"data": {"join": "order"}}, data=(table, curves))
    assert model.evaluate().worst < 1e-6


TOWNS = ["Oslo", "Bergen", "Tromso", "Bodo", "Alta", "Molde", "Hamar", "Moss", "Skien"]


@pytest.mark.parametrize(
    ("names", "others", "expected"),
    [
        (["a_9", "a_10"], ["u_010", "u_009"], [1, 0]),
        (["7", "12"], ["run12.vtu", "run7.vtu"], [1, 0]),
        (["Thunder Bay", "Oslo"], ["oslo", "Thunderbay"], [1, 0]),
        (["aoa-5", "aoa5"], ["cp-5", "cp5"], [0, 1]),
        ([*TOWNS, "Harbour City"], [*TOWNS, "Harbour Cty"], range(10)),
    ],
)
def test_names_that_nearly_agree_are_joined(names, others, expected):
    assert list(matching(names, others, ("a", "b"))) == list(expected)


@pytest.mark.parametrize(
    ("names", "others"),
    [
        (["a_10", "a_11"], ["u_20", "u_21"]),
        (["a_89", "a_91", "a_97"], ["u_89", "u_90", "u_91"]),
        ([*TOWNS, "wing left"], [*TOWNS, "wing lift"]),
        ([*TOWNS, "station 112"], [*TOWNS, "station 12"]),
        (["one", "two", "two"], ["two", "one", "two"]),
        (["re0.5", "re0.05"], ["re0.5", "re0.005"]),
    ],
)
def test_different_cases_are_never_joined(names, others):
    with pytest.raises(BanachError, match=r"no partner|same name"):
        matching(names, others, ("a", "b"))


def test_a_long_table_is_a_grid():
    from labelled import REGION, weather

    data, new = weather(30), weather(2, seed=1)
    long = data.to_dataframe().sample(frac=1, random_state=0)
    model = banach.train({"input": REGION, **EXACT}, data=(long[["heat"]], long[["rise"]]))
    found = model.predict(new.heat.to_dataframe().reset_index())
    assert_close(found.rise.to_xarray(), new.rise)
