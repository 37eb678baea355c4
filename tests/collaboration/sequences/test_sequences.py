from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from statsmodels.stats.contingency_tables import Table

from groupwork import InputError, export, sequences


@pytest.fixture(scope="module")
def study(chat_study):
    return chat_study(lambda group, task: "new" if group % 2 else "control", effect=0.4, seed=1)


def chats(study, *keys):
    """Each task's (student, code) pairs in order."""
    ordered = study.events.sort("start_s").partition_by("group", "task", *keys)
    return [rows.select("student", "code").rows() for rows in ordered]


def counts(table):
    return {(first, second): n for first, second, n in table.select("from", "to", "count").rows() if n}


@pytest.mark.parametrize("lag", [1, 3])
def test_counts_are_those_of_a_plain_loop(study, lag):
    result = sequences(replace(study, events=study.events.sample(fraction=1, shuffle=True, seed=0)), lag=lag)

    def pairs(*keys):
        return [pair for chat in chats(study, *keys) for pair in zip(chat, chat[lag:], strict=False)]

    assert counts(result.transitions()) == Counter((a[1], b[1]) for a, b in pairs())
    assert counts(result.transitions("between")) == Counter((a[1], b[1]) for a, b in pairs() if a[0] != b[0])
    assert counts(result.transitions("within")) == Counter((a[1], b[1]) for a, b in pairs("student"))
    for scope in ("group", "between", "within"):
        assert result.transitions(scope)["expected"].sum() == pytest.approx(
            result.transitions(scope)["count"].sum()
        )


def test_residuals_are_statsmodels_and_the_planted_pattern_is_found(study):
    result = sequences(study)
    table = result.transitions()
    matrix = table["count"].to_numpy().reshape(3, 3)
    assert table["z"].to_numpy() == pytest.approx(
        Table(matrix, shift_zeros=False).standardized_resids.ravel()
    )
    assert table["probability"].to_numpy() == pytest.approx(
        (matrix / matrix.sum(axis=1, keepdims=True)).ravel()
    )
    planted = table.row(1, named=True)
    assert (planted["from"], planted["to"]) == ("ask", "answer")
    assert planted["low"] < 0.8 < planted["high"]
    assert result.summary[1].startswith('"ask" is followed by "answer"')


def test_groups_that_only_differ_in_their_codes_show_no_pattern(study):
    random = np.random.default_rng(0)
    mixes = dict(zip(study.events["group"].unique().sort(), random.dirichlet([1, 1, 1], 12), strict=True))
    codes = [random.choice(["ask", "answer", "other"], p=mixes[group]) for group in study.events["group"]]
    table = sequences(replace(study, events=study.events.with_columns(code=pl.Series(codes)))).transitions()
    assert table["z"].max() > 4
    assert table["p_adjusted"].min() > 0.05
    plain_width = (
        4
        * (table["probability"] * (1 - table["probability"]) / (table["count"] / table["probability"])).sqrt()
    )
    assert ((table["high"] - table["low"]) / plain_width).mean() > 1.4


@pytest.mark.parametrize("planted", [False, True])
def test_states_that_last_until_they_change_are_not_all_above_chance(study, planted):
    random, codes = np.random.default_rng(0), ["other"]
    for _ in range(len(study.events)):
        chances = {"ask": 1.0, "answer": 30.0 if planted and codes[-1] == "ask" else 2.0, "other": 3.0}
        del chances[codes[-1]]
        codes.append(
            str(random.choice(list(chances), p=np.array([*chances.values()]) / sum(chances.values())))
        )
    events = study.events.with_columns(code=pl.Series(codes[1:]))
    result = sequences(replace(study, events=events))
    found = result.transitions().filter(pl.col("p_adjusted") < 0.05, pl.col("count") > pl.col("expected"))
    assert (("ask", "answer") in found.select("from", "to").rows()) if planted else found.is_empty()
    assert "hardly ever follows itself" in result.notes[-1]
    assert "not tested" in sequences(replace(study, events=events), lag=2).summary[0]


def test_two_coders_are_averaged_and_never_interleaved(study):
    twice = pl.concat(study.events.with_columns(coder=pl.lit(name)) for name in "XY")
    assert counts(sequences(replace(study, events=twice)).transitions()) == counts(
        sequences(study).transitions()
    )


def test_cooccurrence_is_that_of_a_moving_window(study):
    expected = Counter(
        frozenset([code, other])
        for chat in chats(study)
        for at, (_, code) in enumerate(chat)
        for other in {earlier for _, earlier in chat[max(at - 2, 0) : at]} - {code}
    )
    table = sequences(study, window=3).cooccurrence()
    assert {frozenset(row[:2]): row[2] for row in table.rows()} == expected


def test_conditions_are_compared_with_groups_as_the_unit(study):
    comparisons = sequences(study, by="condition").comparisons
    found = {d.name: d for d in comparisons.differences}
    assert found["other → ask"].found
    assert found["other → ask"].interval[0] < 0.4 < found["other → ask"].interval[1]
    assert (found["ask → answer"].found, found["ask → answer"].df) == (False, 10)


def test_pseudonymise_hides_names_and_keeps_the_order_of_ties(study, tmp_path):
    tied = replace(study, events=study.events.with_columns(pl.col("start_s") // 20))
    hidden = sequences(tied, by="condition", pseudonymise=True)
    assert counts(hidden.transitions()) == counts(sequences(tied).transitions())
    written = "".join(path.read_text() for path in hidden.export(tmp_path))
    assert "Condition 2" in written
    assert not any(name in written for name in ("g1,", ",A,", "control"))


def test_one_group_is_described_but_not_tested(study):
    result = sequences(replace(study, events=study.events.filter(group="g0")))
    assert "described but not tested" in result.summary[0]
    assert all(row["interval"] is None and row["p"] is None for row in result.record()["transitions"])


def test_roles_that_start_together_are_followed_within_each_student(study_of):
    roles = study_of(A="C F C", B="F F OT")
    result = sequences(roles)
    assert (result.scope, result.cautions) == ("within", [])
    reordered = sequences(replace(roles, events=roles.events.reverse()))
    assert reordered.transitions().equals(result.transitions())
    assert "start at the same moment" in sequences(roles, scope="group").cautions[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lag": 0}, "from 1 to 100"),
        ({"lag": 40}, "no transitions"),
        ({"window": 1}, "from 2 to 50"),
        ({"scope": "betwen"}, 'Did you mean "between"'),
        ({"layer": "moves"}, 'Did you mean "move"'),
    ],
)
def test_a_mistake_is_named(study, options, message):
    with pytest.raises(InputError, match=message):
        sequences(study, **options)


def test_the_command_prints_the_promised_keys_and_exports_for_r(run, study, tmp_path):
    export(study, "xlsx", tmp_path / "study")
    options = ["--by", "condition", "--export", tmp_path / "r", "--table", tmp_path / "t.tex"]
    first = run("sequences", tmp_path / "study", "--json", *options).json["transitions"][1]
    assert {"from", "to", "count", "probability", "z"} <= set(first)
    assert isinstance(first["count"], int)
    ena, tna = (pl.read_csv(tmp_path / "r" / name) for name in ("ena.csv", "tna.csv"))
    assert ena.select(pl.sum_horizontal("^code_.*$")).to_series().to_list() == [1] * len(study.events)
    assert tna.columns[:5] == ["sequence", "group", "task", "condition", "T1"]
    assert (
        list(tna.row(0)[4:]) == study.events.filter(group="g0", task="t0").sort("start_s")["code"].to_list()
    )
    assert "clearly more common than chance" in run("sequences", tmp_path / "study").out


def test_real_conversations(shared):
    result = sequences(shared / "data/studies/delidata")
    cell = (pl.col("from") == "Probing-Reasoning") & (pl.col("to") == "NPD-Reasoning")
    chances = [result.transitions(scope).filter(cell)["probability"].item() for scope in ("group", "within")]
    assert chances == pytest.approx([0.53, 0.39], abs=0.005)
