import sys
from datetime import UTC, datetime

import pandas as pd
import polars as pl

import groupwork
from groupwork.data.frames import ResultTable, to_pandas


def test_every_kind_of_column_keeps_its_values(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    when = datetime(2026, 3, 2, 10, 5, tzinfo=UTC)
    table = pl.DataFrame(
        {
            "count": [2**60 + 1, None],
            "flag": [True, None],
            "score": [0.5, None],
            "name": ["Łukasz", None],
            "codes": [["a", "b"], []],
            "started_at": [when, None],
        }
    ).with_columns(pl.col("started_at").dt.convert_time_zone("Europe/Warsaw"))
    frame = ResultTable(table).to_pandas()
    assert frame.iloc[0].tolist() == [2**60 + 1, True, 0.5, "Łukasz", ["a", "b"], when]
    assert frame.drop(columns="codes").iloc[1].isna().all()
    assert list(to_pandas(table.clear()).columns) == table.columns


def test_an_evaluation_goes_to_pandas():
    result = groupwork.evaluate(groupwork.simulate_study(groups=4), jobs=1)
    frame = result.to_pandas().set_index(["method", "score"])
    assert frame.loc[("ordinal", "accuracy"), "value"] == result.scores()["accuracy"].value
    assert isinstance(result.predictions().to_pandas(), pd.DataFrame)
