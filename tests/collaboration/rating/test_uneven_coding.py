"""Studies in which coders, layers or students were not covered alike."""

import polars as pl
import pytest

from groupwork import InputError, agreement, assess, build_study, evaluate, features
from groupwork.data.rubric import parse_rubric

COLUMNS = ["student", "code", "start_s", "end_s", "coder"]
LAYERS = {
    "focus": {"codes": {"on": {"weight": 1}, "off": {}}},
    "talk": {"kind": "event", "codes": {"idea": {"weight": 1}, "mocks": {}}},
}
OWN = parse_rubric({"quality": ["Low", "Middle", "High"], "layers": LAYERS}, "own")


def study(rows, rubric=None, columns=COLUMNS, **tables):
    events = pl.DataFrame(rows, columns, orient="row").with_columns(group=pl.lit("g"), task=pl.lit("t"))
    return build_study(events, rubric=rubric, **tables)


def ideas(students, times, coder):
    return [(student, "idea", t, t + 1, coder) for student in students for t in times]


def test_a_thin_layer_does_not_move_the_rating():
    rows = [(student, "on", 0, 1200, "x") for student in "AB"]
    found = assess(study([*rows, ("A", "mocks", 5, 6, "x")], OWN))
    assert (found.tasks[0].quality, found.tasks[0].score) == ("High", 1)
    assert 'Rated 1 task without "talk": too little of it was coded.' in found.notes


def test_one_well_watched_student_is_not_a_group():
    rows = [("A", "OT", 0, 600, "x"), *((student, "C", 0, 1, "x") for student in "BCD")]
    assert "1 of 4 students seen for 1 minute" in assess(study(rows)).tasks[0].unrated


def test_one_talker_among_silent_members_is_not_the_top():
    members = pl.DataFrame({"group": "g", "student": list("ABCD")})
    alone, shared = (study(ideas(who, range(0, 200, 20), "x"), OWN, members=members) for who in ("A", "ABCD"))
    assert [assess(found).tasks[0].quality for found in (alone, shared)] == ["Middle", "High"]


def test_a_secondary_role_does_not_count_and_a_coder_has_one_vote():
    ranked = [*COLUMNS, "rank"]
    roles = [
        (s, code, 0, 300, "x", rank) for s in "AB" for code, rank in (("C", "primary"), ("LS", "secondary"))
    ]
    assert assess(study(roles, columns=ranked)).tasks[0].quality == "Effective"
    given = [("Talking", "x", None), ("Writing", "x", "secondary"), ("Reading", "y", None)]
    found = assess(study([("A", code, 0, 60, *rest) for code, *rest in given], columns=ranked))
    assert found.tasks[0].timeline.tracks["behaviour"].cells[0, 0, :3].tolist() == [0.25, 0.5, 0.25]


def test_a_consensus_settles_only_what_it_covers():
    rows = [(s, "C", 0, 600, coder) for s in "AB" for coder in "xy"] + [("A", "OT", 120, 240, "consensus")]
    cells = assess(study(rows)).tasks[0].timeline.tracks["role"].cells
    assert cells.sum(axis=1)[:, [1, 5]].tolist() == [[8, 2], [10, 0]]
    events = [*ideas("A", range(0, 200, 20), "x"), ("A", "mocks", 0, 1, "consensus")]
    with pytest.raises(InputError, match="covers only part"):
        assess(study(events, OWN))
    whole = assess(study(events[:-1] + ideas("A", range(0, 160, 20), "consensus"), OWN))
    assert whole.tasks[0].timeline.tracks["talk"].cells.sum() == 8


@pytest.mark.parametrize(
    ("rows", "events", "agreed"),
    [
        ([row for s in "ABCD" for row in ideas(s, range(0, 80, 20), f"coder {s}")], 16, None),
        (ideas("AB", range(0, 600, 60), "x") + ideas("AB", (0, 60), "y"), 20, 1),
        (ideas("AB", range(0, 600, 60), "x") + ideas("A", range(0, 600, 60), "y"), 20, 1),
        (ideas("A", range(0, 600, 60), "x") + ideas("A", range(0, 480, 60), "y"), 9, 0.8),
    ],
)
def test_events_count_among_the_coders_who_were_watching(rows, events, agreed):
    found = study(rows, OWN)
    assert assess(found).tasks[0].timeline.tracks["talk"].cells.sum() == events
    assert features(found)["task_features"]["talk_idea_count"].item() == events
    assert agreement(found).record()["layers"]["talk"]["agreement"] == agreed


def test_advice_says_when_it_rests_on_one_coder():
    rows = [(s, code, 0, 600, coder) for s in "AB" for code, coder in (("C", "x"), ("C", "y"), ("LS", "z"))]
    assert "on which the coders differ" in assess(study(rows)).tasks[0].advice.sentences[0]


def test_tasks_too_short_to_rate_are_not_learned_from():
    rows = [(f"g{i}", "t", "A", "C" if i % 2 else "OT", 0, 2) for i in range(10)]
    events = pl.DataFrame(rows, ["group", "task", "student", "code", "start_s", "end_s"], orient="row")
    ratings = events.select("group", "task", quality=pl.col("code").replace({"C": "E", "OT": "NI"}))
    with pytest.raises(InputError, match="too little was observed"):
        evaluate(build_study(events, ratings))


@pytest.mark.parametrize(
    "when", [{"offset_s": [0.0, 900.0]}, {"started_at": ["2026-03-02 10:00", "2026-03-09"]}]
)
def test_tasks_come_in_the_order_in_which_they_happened(when):
    tasks = pl.DataFrame({"group": "g", "task": ["Warm-up", "Bridge"], **when})
    events = tasks.select("group", "task", student=pl.lit("A"), code=pl.lit("C"), start_s=0, end_s=300)
    assert [task.task for task in assess(build_study(events, tasks=tasks)).tasks] == ["Warm-up", "Bridge"]
    events = events.with_columns(end_s=pl.Series([300, 600]))
    hidden = assess(build_study(events, tasks=tasks), pseudonymise=True)
    assert [task.timeline.duration_s for task in hidden.tasks] == [300, 600]
