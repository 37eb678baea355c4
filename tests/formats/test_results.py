import polars as pl
import pytest

from groupwork import InputError
from groupwork.formats.output import write_table
from groupwork.formats.results import write_result
from groupwork.formats.study.draft_table import add_drafts

PREDICTED = pl.DataFrame({"text": ["Fine"], "predicted": ["neutral"], "p_neutral": [0.9]})


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
@pytest.mark.parametrize("table", [PREDICTED, pl.DataFrame({"turns": [3]})])
def test_a_result_replaces_an_earlier_one(tmp_path, table, suffix):
    path = write_result(table.clear(), tmp_path / f"out{suffix}")
    before = path.read_bytes()
    assert write_result(table, path).read_bytes() != before


@pytest.mark.parametrize(
    ("result", "work"),
    [
        (pl.DataFrame({"turns": [3]}), pl.DataFrame({"student": ["A"], "code": ["Nodding"]})),
        (PREDICTED, PREDICTED.with_columns(label=pl.lit("positive"))),
        (PREDICTED, pl.DataFrame({"name": ["A"], "mark": [7]})),
    ],
)
def test_it_never_replaces_a_persons_work(tmp_path, result, work):
    path = write_table(work, tmp_path / "out.csv")
    before = path.read_bytes()
    with pytest.raises(InputError, match="would be lost"):
        write_result(result, path)
    assert path.read_bytes() == before


def test_drafts_do_not_take_the_name_of_a_studys_ratings(tmp_path):
    with pytest.raises(InputError, match="keeps its ratings"):
        add_drafts(pl.DataFrame(), tmp_path / "Ratings.csv", {})


def test_a_column_added_to_any_result_is_kept(tmp_path):
    scores = pl.DataFrame({"layer": ["role"], "kappa": [0.5]})
    path = write_table(scores.with_columns(remark=pl.lit("check")), tmp_path / "out.csv")
    with pytest.raises(InputError, match='the column "remark" would be lost'):
        write_result(scores, path)
