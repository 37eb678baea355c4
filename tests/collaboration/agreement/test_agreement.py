from collections import Counter

import numpy as np
import polars as pl
import pympi
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from groupwork import Selection, agreement, build_study, export, read_study
from groupwork.collaboration.simulation import simulate_study
from groupwork.data.rubric import parse_rubric

CODES = {"a": {}, "b": {}, "c": {}}
RUBRIC = parse_rubric(
    {
        "quality": ["Low", "High"],
        "layers": {"state": {"step_s": 10, "codes": CODES}, "event": {"kind": "event", "codes": CODES}},
    },
    "the test",
)


def study(layer, codings, **columns):
    """`codings` gives each coder's (code, start, end)."""
    rows = [(coder, code, float(a), float(b)) for coder, spans in codings.items() for code, a, b in spans]
    events = pl.DataFrame(rows, ["coder", "code", "start_s", "end_s"], orient="row")
    fixed = {"group": "g", "task": "t", "student": "Al", "layer": layer}
    return build_study(
        events.with_columns(**{k: pl.lit(v) for k, v in fixed.items()}, **columns), rubric=RUBRIC
    )


@pytest.fixture(scope="module")
def simulated():
    return agreement(simulate_study())


def test_the_simulated_coders_agree_about_as_the_papers_did(simulated):
    record = simulated.record()
    for found, paper in ((record["quality"], (0.70, 0.49)), (record["layers"]["role"], (0.67, 0.55))):
        assert (found["agreement"], found["cohen_kappa"]) == pytest.approx(paper, abs=0.04)
        assert (found["tasks"], found["resampled"], len(found["pairs"])) == (117, "groups", 3)
        low, high = found["intervals"]["cohen_kappa"]
        assert low < found["cohen_kappa"] < high
    assert record["layers"]["behaviour"]["cohen_kappa"] is None
    assert "Only Coder A" in record["layers"]["behaviour"]["reason"]
    assert record["simulated"]


def test_the_modality_can_be_chosen(simulated):
    video = agreement(simulated.study, Selection(["roles"], modality="video"))
    assert [section.modalities for section in video.sections] == [["video"], ["video"]]
    assert video.layers["role"].scores["agreement"].value < simulated.layers["role"].scores["agreement"].value


def test_time_that_one_coder_did_not_see_is_not_compared():
    found = agreement(study("state", {"A": [("a", 0, 20), ("b", 20, 90)], "B": [("a", 0, 30.2)]}))
    assert (found.layers["state"].units, found.layers["state"].scores["agreement"].value) == (
        3,
        pytest.approx(2 / 3),
    )
    assert found.disagreements().select("start_s", "end_s", "codes").rows() == [(20, 30, "A: b | B: a")]


def test_the_time_step_moves_the_figure():
    coded = study("state", {"A": [("a", 0, 60), ("b", 60, 120)], "B": [("a", 0, 64), ("b", 64, 120)]})
    steps = {s["step_s"]: s["agreement"] for s in agreement(coded).record()["layers"]["state"]["steps"]}
    assert (steps[1], steps[5], steps[10]) == pytest.approx((116 / 120, 23 / 24, 1))


runs = st.lists(st.tuples(st.sampled_from(["a", "b", "c", None]), st.integers(1, 30)), min_size=1, max_size=6)


@given(runs, runs, st.sampled_from([1, 4, 10]))
def test_steps_match_a_second_by_second_count(one, other, step):
    seconds = [["a", *(code for code, n in coding for _ in range(n))] for coding in (one, other)]
    same = []
    for at in range(0, max(map(len, seconds)), step):
        seen = [Counter(filter(None, coding[at : at + step])) for coding in seconds]
        if all(own and 2 * own.total() >= max(s.total() for s in seen) for own in seen):
            same.append(len({max(sorted(own), key=own.get) for own in seen}) == 1)
    spans = {}
    for coder, coding in (("A", one), ("B", other)):
        ends = 1 + np.cumsum([n for _, n in coding])
        spans[coder] = [
            ("a", 0, 1),
            *((c, end - n, end) for (c, n), end in zip(coding, ends, strict=True) if c),
        ]
    found = agreement(study("state", spans), step_s=step).layers["state"]
    assert found.units == len(same)
    assert found.scores["agreement"].value == (pytest.approx(np.mean(same)) if same else None)


def test_events_are_matched_within_the_tolerance():
    coded = study(
        "event",
        {
            "A": [("a", 10, 10), ("b", 11, 11), ("c", 30, 31), ("a", 50, 50)],
            "B": [("b", 10, 10), ("a", 12, 12), ("a", 31, 32), ("a", 53, 53)],
        },
    )
    found = agreement(coded)
    assert (found.layers["event"].units, found.layers["event"].scores["agreement"].value) == (5, 2 / 5)
    assert found.disagreements()["codes"].to_list() == [
        "A: c | B: a",
        "A: a | B: (no event)",
        "A: (no event) | B: a",
    ]
    assert agreement(coded, tolerance_s=3).layers["event"].scores["agreement"].value == 3 / 4


moments = st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 20)), min_size=1, max_size=8)


@given(moments, moments)
def test_as_many_events_agree_as_can_be_matched(one, other):
    near = csr_array([[a == b and abs(s - t) <= 2 for b, t in other] for a, s in one])
    spans = {coder: [(code, t, t) for code, t in coding] for coder, coding in (("A", one), ("B", other))}
    found = agreement(study("event", spans)).layers["event"]
    assert (
        round(found.scores["agreement"].value * found.units) == (maximum_bipartite_matching(near) >= 0).sum()
    )


def test_drafts_consensus_and_secondary_codes_are_left_out():
    same, other = [("a", 0, 10), ("b", 10, 20)], [("c", 0, 20)]
    coded = study(
        "state",
        {"A": same, "B": same + other, "Consensus": other, "detector": other},
        source=pl.when(coder="detector").then(pl.lit("model")),
        rank=pl.when(coder="B", code="c").then(pl.lit("secondary")),
    )
    found = agreement(coded)
    assert (found.layers["state"].coders, found.layers["state"].scores["cohen_kappa"].value) == (
        ["A", "B"],
        1,
    )
    assert len(found.notes) == 3


@pytest.mark.parametrize(
    ("codings", "reason"),
    [
        ({"A": [("a", 0, 20)], "B": [("a", 0, 20)]}, 'always gave "a"'),
        ({"A": [("a", 0, 20)], "B": [("a", 20, 40)]}, "No two of A and B"),
        ({None: [("a", 0, 20)]}, "needs a second coder"),
        ({"consensus": [("a", 0, 20)]}, "no codes by people"),
    ],
)
def test_an_undefined_kappa_has_a_reason(codings, reason):
    record = agreement(study("state", codings)).record()
    assert record["layers"]["state"]["cohen_kappa"] is None
    assert reason in record["layers"]["state"]["reason"]
    assert "no ratings" in record["quality"]["reason"]


def test_the_methods_paragraph_has_the_real_numbers():
    result = agreement(
        study("state", {"A": [("a", 0, 20), ("b", 20, 40)], "B": [("a", 0, 30), ("b", 30, 40)]})
    )
    alpha = result.layers["state"].scores["krippendorff_alpha"]
    assert f"Krippendorff's alpha was {alpha}" in result.methods_paragraph()
    assert len(result.to_pandas()) == len(result.table())


def test_the_command_writes_disagreements_in_the_recordings_time(run, tmp_path, shared):
    folder = export(simulate_study(groups=1), "eaf", tmp_path / "study").folder
    record = run(
        "agreement", folder, "--json", "--disagreements", tmp_path / "out", "--table", tmp_path / "t.csv"
    ).json
    file = tmp_path / "out/Group-1_disagreements.eaf"
    etree.XMLSchema(file=str(shared / "samples/elan/EAFv3.0.xsd")).assertValid(etree.parse(file))
    marked = pympi.Eaf(str(file), suppress_version_warning=True).get_annotation_data_for_tier(
        "disagreement role S1"
    )
    original = pympi.Eaf(str(folder / "Group-1_Coder-B_audio+video.eaf"), suppress_version_warning=True)
    assert marked
    for start, _, said in marked:
        assert f"Coder B: {original.get_annotation_data_at_time('role@S1', start + 1)[0][2]}" in said
    figure = pl.read_csv(tmp_path / "t.csv").filter(layer="role", by="all", statistic="fleiss_kappa")["value"]
    assert figure.item() == pytest.approx(record["layers"]["role"]["fleiss_kappa"])
    before = read_study(folder).events
    file.rename(folder / file.name)
    assert read_study(folder).events.equals(before)


def test_the_command_prints_and_refuses(run, tmp_path):
    coded = study("state", {"Kim": [("a", 0, 20), ("b", 20, 40)], "Lee": [("a", 0, 40)]})
    folder = export(coded, "csv", tmp_path).folder
    assert "Two coders agree 50% of the time" in run("agreement", folder).out
    assert "Kim" not in run("agreement", folder, "--pseudonymise").out
    for wrong in (
        ["--step", 0],
        ["--tolerance", "nan"],
        ["--layer", "x"],
        ["--table", folder / "events.csv"],
    ):
        assert run("agreement", folder, *wrong).code == 2


def test_names_stay_text_on_the_page():
    html = agreement(study("state", {"<b>A": [("a", 0, 20), ("b", 20, 40)], "B": [("a", 0, 40)]})).html()
    assert "&lt;b&gt;A and B" in html
    assert "<b>" not in html
