"""The formats, numbers and limits of `read_columns`."""

import csv
import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write_lines

from drm_core import InputError
from drm_core.io import table_formats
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
        "Results\n\n| system | x | y |\n|:--|--:|:-:|\n"
        "| a | 1.5 | 2 |\n| b c | 2 | |\n|d|3e-5|-4|\n",
    ],
    ids=["csv", "cr", "spreadsheet", "tsv", "spaces", "markdown"],
)
def test_delimited_text(tmp_path, text):
    (tmp_path / "t.txt").write_bytes(text.encode())
    assert_is_table(tmp_path / "t.txt")


def test_parquet_json_lines_excel_and_dataframes(tmp_path):
    TABLE.set_index("system").to_parquet(tmp_path / "t.parquet")
    TABLE.to_json(tmp_path / "t.jsonl.gz", orient="records", lines=True)
    rows = [["Title"], [], [*TABLE], *TABLE.replace(np.nan, None).to_numpy().tolist()]
    write_workbook(tmp_path / "t.xlsx", [["notes"]], rows)
    for source in *tmp_path.iterdir(), TABLE, TABLE.set_index("system"), TABLE.convert_dtypes():
        assert_is_table(source)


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
        ("t.parquet", "x,y", "as Parquet"),
        ("t.xlsx", "x,y", "as .xlsx"),
        ("t.xls", "x,y", "Save it as .xlsx"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        columns = read_columns(write_lines(tmp_path / name, text.split(" / ")), ["x", "y"])
        list(map(columns.parse_numbers, "xy"))


def test_a_workbook_with_two_matching_sheets_is_refused(tmp_path):
    with pytest.raises(InputError, match="in the sheets"):
        read_columns(write_workbook(tmp_path / "t.xlsx", [["x"], [1]], [["x"], [2]]), ["x"])


def test_a_table_past_a_limit_is_refused_before_it_is_parsed(tmp_path, monkeypatch):
    (tmp_path / "long.csv").write_text("x\n" + "1\n" * table_formats.TABLE_LIMIT.line_count)
    monkeypatch.setattr(table_formats, "iterate_rows", None)
    with pytest.raises(InputError, match="over the limit"):
        read_columns(tmp_path / "long.csv", ["x"])
    TABLE.to_parquet(tmp_path / "t.parquet")
    monkeypatch.setattr(table_formats, "MAX_CELLS", 8)
    with pytest.raises(InputError, match="over the limit"):
        read_columns(tmp_path / "t.parquet", ["x"])
    assert read_columns(tmp_path / "t.parquet", ["x"], optional=["y"]).cells.shape == (3, 2)
