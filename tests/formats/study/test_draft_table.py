from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from groupwork import InputError
from groupwork.formats.output import table_bytes
from groupwork.formats.study.draft_table import add_drafts, read_drafts


def add(path, student="Al", code="Nod"):
    row = {"group": "g", "task": "1", "student": student, "layer": "move", "code": code, "source": "model"}
    events = pl.DataFrame(row | {"start_s": [0.0, 9.5], "end_s": [1.25, 11.0], "text": ["so", "it\nis"]})
    events = events.with_columns(coder=pl.lit("a-model"), confidence=pl.lit(0.1235, pl.Float32))
    return add_drafts(events, path, {("g", "1", student, "move"): f"{student}'s recording"})


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_rerun_replaces_only_its_own_drafts(tmp_path, suffix):
    path = add(add(add(tmp_path / f"drafts{suffix}"), "Bo"), code="Shake")
    assert set(read_drafts(path).select("student", "code").rows()) == {("Al", "Shake"), ("Bo", "Nod")}


@pytest.mark.parametrize("column", ["text", "coder", "confidence", "code", "my remark"])
def test_any_correction_is_kept_while_other_drafts_are_renewed(tmp_path, column):
    path = add(add(tmp_path / "drafts.csv"), "Bo")
    table = pl.read_csv(path, infer_schema=False).reverse()
    others = pl.col(column) if column in table else None
    table.with_columns(pl.when(student="Al").then(pl.lit("1")).otherwise(others).alias(column)).write_csv(
        path, separator=";"
    )
    with pytest.raises(InputError, match='student "Al" that someone may have corrected'):
        add(path)
    kept = read_drafts(add(path, "Bo", "Shake")).filter(student="Al")
    assert kept[column].cast(pl.Float64).to_list() == [1, 1]


def test_runs_at_the_same_time_keep_each_others_rows(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, [tmp_path / "drafts.csv"] * 4, "ABCD"))
    assert set(read_drafts(tmp_path / "drafts.csv")["student"]) == set("ABCD")


def test_a_title_or_a_workbook_saved_by_a_person_is_not_rewritten(tmp_path):
    table, book = add(tmp_path / "drafts.csv"), tmp_path / "drafts.xlsx"
    book.write_bytes(table_bytes(pl.read_csv(table), ".xlsx"))
    table.write_text("Checked up to here\n" + table.read_text())
    for path in (table, book):
        with pytest.raises(InputError, match="would be lost"):
            add(path, "Bo")


def test_drafts_do_not_take_the_name_of_a_studys_ratings(tmp_path):
    with pytest.raises(InputError, match="keeps its ratings"):
        add(tmp_path / "Ratings.csv")
