"""The formats, numbers and limits of `read_columns`."""

import csv
import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import write_lines

from drm_core import InputError
from drm_core.io import table_formats, tables
from drm_core.io.delimited import iterate_rows, split_lines
from drm_core.io.tables import read_columns

TABLE = pd.DataFrame({"system": ["a", "b c", "d"], "x": [1.5, 2, 3e-5], "y": [2, np.nan, -4]})


def assert_is_table(source):
    columns = read_columns(source, ["system", "X", "y"])
    assert columns.get_text("system").tolist() == TABLE["system"].tolist()
    np.testing.assert_array_equal([columns.parse_numbers(n) for n in "xy"], TABLE[["x", "y"]].T)


def write_workbook(path, *sheets):
    workbook = openpyxl.Workbook()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        "system,x,y\na,1.5,2\nb c,2,\nd,3e-5,-4",
        "system,x,y\ra,1.5,2\rb c,2,NaN\rd,3e-5,-4\r",
        "\ufeffsep=;\r\nTitle\r\nSystem; X ;Y\r\n"
        'a;"1,5";2\r\n\r\nb c;2;–\r\nd;0,00003;−4\r\n;;\r\n',
        'y\tnote\tsystem\tx\n2%\t5"\ta\t1.5\nNA\t\tb c\t2\n-4 %\t\td\t3e-5\n',
        ' x   y system \n1.5  2 a\n2   NA "b c"\n3e-5\t-4 d\n',
        "Results\n\n| **system** | `x` | y |\n|:--|--:|:-:|\n"
        "| a | 1.5 | 2 |\n| **b c** | 2 | |\n|d|3e-5|-4|\n",
    ],
    ids=["csv", "cr", "spreadsheet", "tsv", "spaces", "markdown"],
)
def test_delimited_text(tmp_path, text):
    (tmp_path / "t.txt").write_bytes(text.encode())
    assert_is_table(tmp_path / "t.txt")


def test_parquet_json_lines_excel_and_dataframes(tmp_path):
    TABLE.set_index("system").to_parquet(tmp_path / "t.parquet")
    TABLE.to_json(tmp_path / "t.jsonl.gz", orient="records", lines=True)
    TABLE.to_json(tmp_path / "t.json", orient="records")
    TABLE.to_json(tmp_path / "schema.json", orient="table", indent=2)
    TABLE.to_json(tmp_path / "lines.json", orient="records", lines=True)
    rows = [["Title"], [], [*TABLE], *TABLE.replace(np.nan, None).to_numpy().tolist()]
    write_workbook(tmp_path / "t.xlsx", [["notes"]], rows)
    for source in *tmp_path.iterdir(), TABLE, TABLE.set_index("system"), TABLE.convert_dtypes():
        assert_is_table(source)


def test_parquet_keeps_its_types_and_numbers_its_rows_across_batches(tmp_path):
    table = pd.DataFrame({"correct": np.arange(5002) % 2 == 1, "eval": [{"ids": [1, 2]}] * 5002})
    table.to_parquet(tmp_path / "t.parquet")
    columns = read_columns(tmp_path / "t.parquet", ["correct", "eval.ids"])
    assert columns.parse_numbers("correct").tail(2).to_dict() == {5001: 0, 5002: 1}


def test_json_lines_may_nest_and_differ_in_their_keys(tmp_path):
    records = [{"step": 1, "eval": {"loss": float("nan")}}, {"step": 2, "eval": {"loss": 0.5}}, {}]
    path = write_lines(tmp_path / "t.jsonl", map(json.dumps, records))
    numbers = read_columns(path, ["eval.loss"]).parse_numbers("eval.loss")
    assert numbers.dropna().to_dict() == {2: 0.5}


@given(
    st.lists(
        st.lists(
            st.text('a" ,\t', min_size=1).map("x{}x".format) | st.just("x\nx"),
            min_size=2,
            max_size=3,
        ),
        min_size=1,
    )
)
def test_tab_separated_cells_are_read_whether_or_not_they_are_quoted(rows):
    def read_cells(text):
        return [cells for _, cells in iterate_rows(lambda: split_lines([text]), "\t", "")]

    csv.writer(stream := io.StringIO(), delimiter="\t", lineterminator="\n").writerows(rows)
    assert read_cells(stream.getvalue()) == rows
    plain = [['"' + cell.translate({9: None, 10: None}) for cell in row] for row in rows]
    assert read_cells("\n".join(map("\t".join, plain))) == plain


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "x,yy / 1,2", "no column 'y'.*Did you mean 'yy'"),
        ("t.csv", "", "no column 'x'"),
        ("t.csv", "x,y,Y / 1,2,3", "more than one column named 'y'"),
        ("t.csv", "x,y / 1,2 / two,1", "line 3: x is 'two'"),
        ("t.csv", "x,y / inf,1", "line 2: x is 'inf'"),
        ("t.csv", 'x,y / "1,234",2', "line 2: .*decimals or thousands"),
        ("t.csv", "x;y / 1,5;2 / 1.200;2", "line 2: .*others have a decimal point"),
        ("t.csv", "x,y / 50%,2 / 0.6,2", "line 2: .*not percentages"),
        ("t.csv", "x,y / 1,5,2", "line 2: 3 cells under 2 headings"),
        ("t.txt", "x y z / 1 3", "line 2: 2 cells under 3 headings"),
        ("t.jsonl", '{"x": 1, "y": 2} / [1]', "line 2: not one JSON object"),
        ("t.json", '{"x": [1], "y": [2]}', "one list of objects"),
        ("t.json", '[{"x": 1, / "y": ]', "not valid JSON.*line 2"),
        ("t.csv", 'x,y / "1,230.5",2 / "1,5",2', "line 3: .*that mark for thousands"),
        ("t.csv", 'x,y / "1,230",2 / 1.5,2', "line 2: .*others have a decimal point"),
        ("t.csv", "x,y / 5m,2", "line 2: x is '5m'"),
        ("t.parquet", "x,y", "as Parquet"),
        ("t.xlsx", "x,y", "as .xlsx"),
        ("t.xls", "x,y", "Save it as .xlsx"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        columns = read_columns(write_lines(tmp_path / name, text.split(" / ")), ["x", "y"])
        list(map(columns.parse_numbers, "xy"))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["60.50", "1,230.50", "3,310", "-"], [60.5, 1230.5, 3310, np.nan]),
        (["1,234,567", "1,000"], [1234567, 1000]),
        (["1.230,5", "1.000", "0,25"], [1230.5, 1000, 0.25]),
        (["1 230,5", "1\u202f000", "1'000"], [1230.5, 1000, 1000]),
        (["**23.6**", "_1_", "2.5*", "3†", r"\textbf{4}", "$-5$"], [23.6, 1, 2.5, 3, 4, -5]),
        (["'-0.2", "'-", "'+1e-3"], [-0.2, np.nan, 0.001]),
        (["23.6 ± 0.2", r"**1.5**$\pm$0.1", "2+/-1"], [23.6, 1.5, 2]),
        (["32k", "125M", "1.5B", "7"], [32e3, 125e6, 1.5e9, 7]),
    ],
)
def test_formatted_numbers(cells, expected):
    numbers = read_columns(pd.DataFrame({"x": cells}), ["x"]).parse_numbers("x")
    np.testing.assert_array_equal(numbers, expected)


@settings(max_examples=25)
@given(st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_grouped_numbers_round_trip(cents, marks):
    cells = [f"{n / 100:,.2f}".translate(str.maketrans(",.", marks)) for n in cents]
    numbers = read_columns(pd.DataFrame({"x": cells}), ["x"]).parse_numbers("x")
    assert numbers.tolist() == [n / 100 for n in cents]


def test_a_workbook_with_two_matching_sheets_is_refused(tmp_path):
    with pytest.raises(InputError, match="in the sheets"):
        read_columns(write_workbook(tmp_path / "t.xlsx", [["x"], [1]], [["x"], [2]]), ["x"])


def test_a_table_past_a_limit_is_refused_before_it_is_parsed(tmp_path, monkeypatch):
    (tmp_path / "long.csv").write_text("x\n" + "1\n" * tables.TABLE_LIMIT.line_count)
    monkeypatch.setattr(table_formats, "iterate_rows", None)
    with pytest.raises(InputError, match="over the limit"):
        read_columns(tmp_path / "long.csv", ["x"])
    TABLE.to_parquet(tmp_path / "t.parquet")
    monkeypatch.setattr(tables, "MAX_CELLS", 8)
    with pytest.raises(InputError, match="over the limit"):
        read_columns(tmp_path / "t.parquet", ["x"])
    assert read_columns(tmp_path / "t.parquet", ["x"], optional=["y"]).cells.shape == (3, 2)
