"""Tables as people save them, and their limits."""

import zipfile
from datetime import datetime, time

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xlsxwriter import Workbook

from groupwork import InputError, read_study
from groupwork.formats import text
from groupwork.formats.output import protect_inputs, table_bytes, write_new_files
from groupwork.formats.tables.delimited import split_cells
from groupwork.formats.tables.reader import parse_sheets, read_sheets
from groupwork.formats.tables.values import parse_times

CLEAN = """group,task,student,layer,code,start_s,end_s
007,1,Zoë,role,Follower,0,65.25
007,1,NA,role,Lone Solver,5,70
"""
ROWS = [("007", "1", "Zoë", "role", "Follower", 0, 65.25), ("007", "1", "NA", "role", "Lone Solver", 5, 70)]


def events(path):
    return read_study(path).events.select(pl.nth(range(7))).rows()


def workbook(path, rows, **formats):
    with Workbook(path, {"default_date_format": "hh:mm:ss", **formats}) as book:
        sheet = book.add_worksheet()
        for (i, j), value in rows.items() if isinstance(rows, dict) else ():
            sheet.write(i, j, value)
        for i, row in enumerate(rows if isinstance(rows, list) else ()):
            sheet.write_row(i, 0, row)
    return path


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ",").encode("cp1252"),
        ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
        ("Class 5a, week 2\n\n" + CLEAN.replace("\n", "\n,,,\n")).encode(),
        CLEAN.replace(",", " , ").replace("start_s", "Start (s)").replace("Follower", "f").encode(),
        CLEAN.replace("65.25", "00:01:05.250").replace("70", "1:10").replace("role", "ROLES").encode(),
        CLEAN.replace("65.25", '"65,25"').encode(),
        CLEAN.replace("layer,", "").replace("role,", "").encode(),
        CLEAN.replace("end_s", "duration").replace("70", "65").encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, data):
    (tmp_path / "events.csv").write_bytes(data)
    assert events(tmp_path) == ROWS


@pytest.mark.parametrize("cell", ["\u22120.71", "Zoë", "½ ÷ ¾ ≠ ≤", "👩‍🔧", "Муле", "ß"])
def test_utf8_is_never_taken_for_another_encoding(cell):
    sample = "Name\tRank\n" + f"Bonobos\t{cell}\n" * 11
    assert text.decode(sample.encode(), "x") == sample


def test_workbooks_and_parquet(tmp_path):
    titles = CLEAN.split()[0].split(",")
    timed = [[*ROWS[0][:6], time(0, 1, 5, 250_000)], [*ROWS[1][:6], time(0, 1, 10)]]
    assert events(workbook(tmp_path / "a.xlsx", [["Title"], [], titles, *ROWS])) == ROWS
    assert events(workbook(tmp_path / "b.xlsx", [titles, *timed])) == ROWS
    pl.DataFrame(ROWS, titles, orient="row").with_columns(task=1.0).write_parquet(tmp_path / "c.parquet")
    assert events(tmp_path / "c.parquet") == ROWS


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,234", "12"], "could be 1234 or 1.234"),
        (["12", "soon"], 'row 2: "soon" in "t" is not a time'),
        (["inf"], "not a time"),
        (["9999-12-31 23:59:59"], "not a time"),
        (["1899-12-31 01:05:00"], "hours and minutes"),
    ],
)
def test_doubtful_times_are_refused(cells, message):
    with pytest.raises(InputError, match=message):
        parse_times(pl.DataFrame({"t": cells}).with_row_index("_row", 1), ["t"], "x.csv")


@pytest.mark.parametrize("end", [datetime(9999, 12, 31), 253_402_300_799])
def test_the_year_9999_is_refused(tmp_path, end):
    rows = [CLEAN.split()[0].split(","), [*ROWS[0][:6], end]]
    with pytest.raises(InputError, match="row 2"):
        read_study(workbook(tmp_path / "events.xlsx", rows, default_date_format="yyyy-mm-dd"))
    pl.DataFrame(rows[1:], rows[0], orient="row").write_parquet(tmp_path / "events.parquet")
    with pytest.raises(InputError, match="row 1"):
        read_study(tmp_path / "events.parquet")


def test_a_workbook_that_expands_hugely_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 2_000_000)
    with zipfile.ZipFile(workbook(tmp_path / "a.xlsx", [["x"]]), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/filler.xml", b" " * 3_000_000)
    with pytest.raises(InputError, match="unpacked, holds 3 MB; the limit is 2 MB"):
        read_sheets(tmp_path / "a.xlsx")


def test_a_stray_cell_far_away_is_refused(tmp_path):
    with pytest.raises(InputError, match="1,048,576 rows and 16,384 columns"):
        read_sheets(workbook(tmp_path / "a.xlsx", {(0, 0): "x", (1_048_575, 16_383): "y"}))


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", b'x,y\n1,"open\n2,3\n', "row 2: a quotation mark"),
        ("a.csv", b"x," * 6000, "limits are 5,000 columns"),
        ("a.csv", bytes(range(256)), "not a text file"),
        ("a.xlsx", b"PK\x03\x04 no more", "not a workbook"),
        ("a.parquet", b"PAR1 no more", "not a Parquet file"),
    ],
)
def test_broken_files_are_named(name, data, message):
    with pytest.raises(InputError, match=message):
        parse_sheets(data, name)


def test_control_characters_do_not_make_a_table_binary():
    assert parse_sheets("name,n\nZo\u00eb\a,1\nAl\a,2\n".encode(), "a.csv")[0].top()[1][0] == "Zo\u00eb\a"


cells = st.text("=+-@'\",;\t\nab1é ", min_size=1, max_size=6).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=4), st.sampled_from([".csv", ".tsv", ".xlsx"]))
def test_text_survives_saving(rows, suffix):
    table = pl.DataFrame(rows, ["first", "second"], orient="row")
    read = parse_sheets(table_bytes(table, suffix), f"x{suffix}")[0].table({}, [], others=True)
    assert read.drop("_row").rows() == rows


@pytest.mark.parametrize("title", ["", "Class 5\n", "Class 5a, week 2\n\n"])
@pytest.mark.parametrize(
    ("separator", "rows"),
    [
        (",", [("a", "b"), (";", ";")]),
        (";", [("Stone, Ben", "O'Neil, Al"), ("Li, Cy", "Li, Di")]),
        ("\t", [("Stone, Ben", "O'Neil, Al"), ("Li, Cy", "Li, Di")]),
        (";", [("1,5", "2,25")] * 30),
    ],
)
def test_punctuation_in_cells_is_not_taken_for_the_separator(title, separator, rows):
    saved = title + "\n".join(map(separator.join, [("first", "second"), *rows]))
    assert split_cells(saved, "x.csv")[0].rows()[-len(rows) :] == rows


def test_text_never_becomes_a_formula(tmp_path):
    table = pl.DataFrame({"=x": ["=1+1", "@a", "-b"]})
    assert table_bytes(table, ".csv") == b"'=x\n'=1+1\n'@a\n'-b\n"
    (tmp_path / "a.xlsx").write_bytes(table_bytes(table, ".xlsx"))
    with zipfile.ZipFile(tmp_path / "a.xlsx") as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")


def test_files_are_written_all_or_none(tmp_path):
    (tmp_path / "mine.csv").write_text("mine")
    for files in ({"a.csv": "a", "mine.csv": "other"}, {"a.csv": "a", "mine.csv/b.csv": "b"}):
        with pytest.raises(InputError):
            write_new_files(tmp_path, files)
        assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("mine.csv", "mine")]
    with pytest.raises(InputError, match="part of the input"):
        protect_inputs([tmp_path], tmp_path / "mine.csv")
