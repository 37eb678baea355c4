"""A study's tables in other units, and as workbooks and Parquet files from other programs."""

from datetime import time, timedelta

import fastexcel
import pandas as pd
import polars as pl
import pytest
from xlsxwriter import Workbook

from groupwork import InputError, Selection, build_study, features, inspect, read_study
from groupwork.formats.tables.workbook_writer import workbook_bytes

TIMES = ["start_s", "end_s"]
EVENTS = pl.DataFrame(
    {
        "group": "7",
        "task": "1",
        "student": ["Al", "NA"],
        "code": "F",
        "start_s": [0.0, 30],
        "end_s": [90.0, 64.5],
    }
)
TABLES = {
    "events": EVENTS,
    "ratings": pl.DataFrame({"group": ["7"], "task": "1", "quality": "E", "class": "5"}),
    "tasks": pl.DataFrame({"group": ["7"], "task": "1", "duration_s": 120.0}),
    "members": pl.DataFrame({"group": "7", "student": ["Al", "NA", "Zoë"]}),
}
IDS, TEXT, SECONDS = pl.col("^(group|task|class)$"), pl.col(pl.String), pl.col(pl.Float64)
VARIANTS = {
    "whole ids": lambda t: t.with_columns(IDS.cast(pl.Int64)),
    "float ids": lambda t: t.with_columns(IDS.cast(pl.Float64)),
    "factors": lambda t: t.cast(pl.String).cast(pl.Categorical),
    "padded": lambda t: t.with_columns(TEXT + " "),
    "blank rows": lambda t: pl.concat([t.clear(1), t, t.clear(2)]),
    "empty text": lambda t: pl.concat([t.cast(pl.String), t.cast(pl.String).clear(1).fill_null("")]),
    "capitals": lambda t: t.select(t.columns[::-1]).rename(str.upper),
    "decimal commas": lambda t: t.with_columns(SECONDS.cast(pl.String).str.replace(r"\.", ",")),
    "decimals": lambda t: t.with_columns(SECONDS.cast(pl.Decimal(9, 3))),
    "durations": lambda t: t.with_columns((SECONDS * 1000).cast(pl.Int64).cast(pl.Duration("ms"))),
    "times": lambda t: t.with_columns((SECONDS * 1e9).cast(pl.Int64).cast(pl.Time)),
}
PARQUET_ONLY = {
    "bytes": lambda t: t.with_columns(TEXT.cast(pl.Binary)),
    "lists": lambda t: t.with_columns(tags=[1, 2]),
    "no coder": lambda t: t.with_columns(coder=float("nan")),
}


def rows(study):
    return {name: table.rows() for name, table in study.tables().items()}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    for name, table in TABLES.items():
        table.write_csv(folder / f"{name}.csv")
    return rows(read_study(folder))


@pytest.mark.parametrize("variant", [*VARIANTS, *PARQUET_ONLY])
def test_parquet_tables_read_as_clean_ones(tmp_path, clean, variant):
    for name, table in TABLES.items():
        (VARIANTS | PARQUET_ONLY)[variant](table).write_parquet(tmp_path / f"{name}.parquet")
    assert rows(read_study(tmp_path)) == clean


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_workbook_reads_as_clean_tables(tmp_path, clean, variant):
    with Workbook(tmp_path / "Study.XLSX") as book:
        book.add_worksheet("Read me").write(0, 0, "Coded in May")
        formats = {time: "mm:ss.0", timedelta: "[h]:mm:ss"}
        for name, table in TABLES.items():
            changed, sheet = VARIANTS[variant](table), book.add_worksheet(name.title())
            sheet.merge_range(0, 1, 0, 4, "Class 5")
            for i, row in enumerate([changed.columns, *changed.rows()], 2):
                for j, value in enumerate(row, 1):
                    sheet.write(
                        i, j, value, book.add_format({"num_format": formats.get(type(value), "General")})
                    )
    assert rows(read_study(tmp_path)) == clean


@pytest.mark.parametrize(
    ("titles", "cells"),
    [
        ("start (min),end (min)", "0.5,1.5"),
        ("Start (minutes),End (minutes)", "0:30,1:30"),
        ("Start (mm:ss),End (mm:ss)", "0:30,1:30"),
        ("start_ms,end_ms", "30000,90000"),
        ("Begin Time (ms),Duration (ms)", "30000,60000"),
        ("start_s,duration (min)", "30,1"),
    ],
)
def test_a_title_gives_the_unit(tmp_path, titles, cells):
    (tmp_path / "t.csv").write_text(f"group,task,student,code,{titles}\ng,t,Al,F,{cells}")
    assert read_study(tmp_path).events.select(TIMES).rows() == [(30, 90)]


def test_an_unknown_unit_is_named(tmp_path):
    (tmp_path / "t.csv").write_text("group,task,student,code,start (frames),end (frames)\ng,t,Al,F,0,25")
    with pytest.raises(InputError, match=r"start \(frames\).*seconds, minutes or milliseconds"):
        read_study(tmp_path)


def test_lists_in_a_needed_column_are_refused(tmp_path):
    EVENTS.with_columns(code=pl.lit(["F"])).write_parquet(tmp_path / "e.parquet")
    with pytest.raises(InputError, match='"code" holds lists'):
        read_study(tmp_path)


def test_a_written_workbook_keeps_every_cell():
    texts = ["a", "<b>&amp;", " _x0041_ ", "bell\a\r\n", "<r><t>b</t></r>", "😀", None]
    wide = pl.DataFrame({f"c{n}": [n] for n in range(30)})
    table = pl.DataFrame({"a": texts, "{n}": [1.5, -2, 1e-9, 1e21, None, float("nan"), 0]})
    tables = {"one": table, "none": table.clear(), "wide": wide}
    data = workbook_bytes(tables)
    book = fastexcel.read_excel(data)
    for name, written in tables.items():
        read = book.load_sheet(name).to_polars()
        assert (read.columns, read.rows()) == (written.columns, written.fill_nan(None).rows())
    assert data == workbook_bytes(tables)


def test_inspect_knows_feedback_but_still_names_a_fault_in_events(tmp_path):
    (tmp_path / "posts.csv").write_text("text,label\nFar too long,negative\nI liked my group,positive")
    found = inspect(tmp_path).record()
    assert (found["format"], sum(label["answers"] for label in found["labels"])) == ("feedback", 2)
    (tmp_path / "t.csv").write_text("group,task,student,code,start,end,text\ng,t,Al,F,0,soon,Hello there")
    with pytest.raises(InputError, match="not a time"):
        inspect(tmp_path / "t.csv")


def test_data_frames_serve_as_tables(clean):
    frames = {name: pd.DataFrame(table.to_dict(as_series=False)) for name, table in TABLES.items()}
    frames["events"] = frames["events"].assign(group=7.0, coder=float("nan"), text=pd.NA)
    assert rows(build_study(**frames)) == clean
    for events in (EVENTS, frames["events"]):
        assert rows(read_study(events))["events"] == clean["events"]
    assert features(EVENTS, Selection("role"))["features"]["role_follower_s"].to_list() == [90, 34.5]
