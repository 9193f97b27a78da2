import numpy as np
import pandas as pd
import pytest

from banach import BanachError
from banach.io import entries_in, find_entry, read_array

TABLE = [[1.5, -2.25, 3e-7], [0.25, 1000.5, 6]]
PLAIN = "1.5,-2.25,3e-7\n0.25,1000.5,6\n"


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        "1,5;-2,25;3E-07\n0,25;1000,5;6\n",
        "Run 7, 2024,,\n\na,b,c\n" + PLAIN.replace("\n", "\n,,\n"),
        "Results\nname;a;b;c;\nfirst;1,5;-2,25;3e-7;\nsecond;0,25;1000,5;6;\n",
        ",0,1,2\n0,1.5,-2.25,3e-7\n1,0.25,1000.5,6\n",
        PLAIN.replace(",", "\t"),
        "# saved by numpy\n" + PLAIN.replace(",", " "),
    ],
)
def test_a_table_reads_the_same_however_it_is_saved(tmp_path, text):
    (path := tmp_path / "t.csv").write_bytes(text.encode())
    np.testing.assert_array_equal(read_array(path), TABLE)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAIN + "1,2\n", ":3: expected 3 values"),
        (PLAIN + "1,2 m,3\n", ":3: expected a number, found '2 m'"),
        ('1.5,"1,234"\n2.5,7\n', "decimals or thousands"),
        ("a,1,2\nb,3,5\nTotal,4,7\n", "not a sample"),
        ("0,1,2,3\n5,3,4,1\n2,9,4,4\n", "without-first-row"),
        ("t,a\n1,5\n2,3\n3,9\n4,1\n", "without-first-column"),
        ("just words\n", "found none"),
    ],
)
def test_a_table_with_no_one_reading_is_refused(tmp_path, text, cause):
    (path := tmp_path / "t.csv").write_text(text)
    with pytest.raises(BanachError, match=cause):
        read_array(path)


NAN = np.nan


@pytest.fixture
def table(tmp_path):
    def read(text, key=None):
        (path := tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return find_entry(path, key)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "x (m),y,T [K]\n" + PLAIN,
        "Plate 3\n\nx(m);y;T (K)\n1,5;-2,25;3e-7\n0,25;1000,5;6\n",
        "x,y,T\nm,,K\n" + PLAIN,
        "Samples:,2\nx,y,T\n[m],,(K)\n" + PLAIN,
        "% Model,plate.mph\n% Nodes,2\n% x (m),y,T (K)\n" + PLAIN,
        "% Model: plate.mph\n% x (m)   y   T (K)\n" + PLAIN.replace(",", "    "),
        "x (m) y T (K)\n" + PLAIN.replace(",", " ").replace("e-7", "D-07"),
        "#x [m]\ty\tT [K]\n" + PLAIN.replace(",", "\t"),
        ',,,\n,"x (m)",y,T (K),\n,1.5,-2.25,3e-7,\n# a note\n,0.25,1000.5,6,\n',
    ],
)
def test_headers_name_the_right_columns_and_their_units(table, text):
    found = table(text)
    pd.testing.assert_frame_equal(found, pd.DataFrame(TABLE, columns=["x", "y", "T"]))
    assert found.attrs["units"] == {"x": "m", "T": "K"}
    column = table(text, "T")
    assert (column["T"].tolist(), column.attrs["units"]) == ([3e-7, 6], {"T": "K"})


def test_brackets_that_hold_no_units_stay_in_the_name(table):
    headers = ["u[0]", "f(x)", "T (inlet)", "T (outlet)", "p (t=1)"]
    found = table(",".join(headers) + "\n1,5,2,7,3\n")
    assert (found.columns.tolist(), found.attrs["units"]) == (headers, {})


def test_a_wide_table_keeps_its_headers_and_ids_with_gaps(table):
    expected = pd.DataFrame(
        np.random.default_rng(0).random((3, 40)),
        pd.Index([1004, 1001, 1017], name="id"),
        [f"p{number}" for number in range(40)],
    )
    pd.testing.assert_frame_equal(table(expected.to_csv()), expected, check_exact=True)
    assert table(expected.to_csv(), "p39")["p39"].equals(expected["p39"])


@pytest.mark.parametrize(
    ("text", "name", "ids"),
    [
        ("id,a,b\n007,1.5,2\n12,3,4.5\n", "id", ["007", "12"]),
        ("a,Run ID,b\n1.5,4,2\n3,9,4.5\n", "Run ID", [4, 9]),
        (",a,b\n0,1.5,2\n1,3,4.5\n", "case", [0, 1]),
        (",file,a,b\n0,x.h5,1.5,2\n1,y.h5,3,4.5\n", "file", ["x.h5", "y.h5"]),
        ("city,a,b\nNA,1.5,2\n#2,3,4.5\n", "city", ["NA", "#2"]),
        ("wing,1.5,2\nflap,3,4.5\n", "case", ["wing", "flap"]),
        ('"a" "b"\n"1" 1.5 2\n"2" 3 4.5\n', "case", [1, 2]),
        ("case,0.25,0.75\n8,1.5,2\n5,3,4.5\n", "case", [8, 5]),
    ],
)
def test_a_column_of_names_or_ids_is_the_index(tmp_path, text, name, ids):
    (path := tmp_path / "t.txt").write_text(text)
    found = find_entry(path)
    assert (found.index.name, found.index.tolist()) == (name, ids)
    np.testing.assert_array_equal(found, [[1.5, 2], [3, 4.5]])


def test_categories_and_quantities_are_not_ids(table, tmp_path):
    found = table("material,index,design,E\nsteel,1.33,1,2\nNone,1.5,2,\nsteel,1.2,1,7\n")
    assert found.index.name is None
    assert found["material"].tolist() == ["steel", "None", "steel"]
    np.testing.assert_array_equal(found.iloc[:, 1:], [[1.33, 1, 2], [1.5, 2, NAN], [1.2, 1, 7]])
    with pytest.raises(BanachError, match="text in the column 'material'"):
        read_array(tmp_path / "t.csv")


@pytest.mark.parametrize("header", ["", "a,b,c\n", "Results\n"])
@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    ("row", "values"),
    [
        ("#N/A,8,7", [NAN, 8, 7]),
        (",8,7", [NAN, 8, 7]),
        ("#DIV/0!,#N/A,7", [NAN, NAN, 7]),
        ("#N/A,#N/A,nan", [NAN, NAN, NAN]),
    ],
)
def test_a_row_with_missing_values_keeps_its_place(table, header, place, row, values):
    rows, expected = PLAIN.splitlines(), list(TABLE)
    rows.insert(place, row)
    expected.insert(place, values)
    np.testing.assert_array_equal(table(header + "\n".join(rows)), expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b,a\n" + PLAIN, ":1: 2 columns have the header 'a'"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", ":1: this line has 2 header"),
        ("a\n1,5\n2,5\n", ":1: this line has 1 header"),
        ("a\n1\n\n2\n7\n", ":4: the empty line above this one may be a missing value"),
        ("a\nabout 1.5\n2\n7\n", ":2: expected a number, found 'about 1.5'"),
        ('"1,234.5"\n2\n7\n', ":1: expected a number"),
        ("a,b\n12%,1\n15%,2\n", ":2: expected a number, found '12%'"),
        ("a,b\n1,2\n3,4,5\n6,7\n", ":3: expected 2 values, found 3"),
        ("id,a\n4,1\n,5\n", ":3: this row has no name or id"),
        ('a,b,note\n1,2,"open\n3,4,x\n5,6,y\n', ":2: a quoted cell is not closed"),
        ('a,note\n1,"two\nlines"\n3,x\n5,y\nfive,z\n', ":6: expected a number"),
        ("city,2019,2020\nOslo,1.5,2.5\nRome,3.5,4.25\n", "without-first-row"),
        ("", "found none"),
    ],
)
def test_a_table_that_could_be_misread_is_refused_at_its_line(table, text, cause):
    with pytest.raises(BanachError, match=cause):
        table(text)


def test_a_first_column_that_only_counts_is_a_choice_but_headers_need_none(table, tmp_path):
    text = "angle (deg),lift\n0,5\n2,3\n4,9\n6,1\n"
    assert table(text, "angle (deg)")["angle"].tolist() == [0, 2, 4, 6]
    assert table(text, "without-first-column").columns.tolist() == ["lift"]
    assert list(entries_in(tmp_path / "t.csv")) == ["with-first-column", "without-first-column"]
    np.testing.assert_array_equal(read_array(tmp_path / "t.csv", "lift"), [5, 3, 9, 1])


def test_a_swept_parameter_is_data_but_an_axis_is_a_choice(table):
    rows = "1.0,5\n1.1,3\n1.2,9\n1.3,1\n"
    assert table("load,lift\n" + rows)["load"].tolist() == [1.0, 1.1, 1.2, 1.3]
    with pytest.raises(BanachError, match="without-first-column"):
        table("x,lift\n" + rows)
