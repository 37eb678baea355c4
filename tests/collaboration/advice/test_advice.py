import itertools

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from groupwork import InputError, assess, build_study, builtin_rubric, recommend
from groupwork.data.rubric import parse_rubric

CODES = builtin_rubric().layers["role"].codes
SHORT = {name: code.short for name, code in CODES.items()}
rows = st.lists(st.sampled_from([*SHORT.values(), "OT", "."]), min_size=6, max_size=6)


def changed(students, advice):
    """The students' minutes with the changes made by hand."""
    after = {name: list(row) for name, row in students.items()}
    for change in advice.changes:
        for minute in range(round(change.start_s / 60), round(change.end_s / 60)):
            assert after[change.student][minute] == SHORT[change.old]
            after[change.student][minute] = SHORT[change.new]
    return after


def minutes(advice):
    return sum(change.end_s - change.start_s for change in advice.changes) / 60


@given(st.lists(rows, min_size=2, max_size=4), st.booleans(), st.sampled_from([None, "WI", "P", "E"]))
def test_reached_is_the_rating_once_the_changes_are_made(study_of, role_model, grid, fitted, target):
    students = {f"S{i}": ["F", "F", *row] for i, row in enumerate(grid)}
    model = role_model if fitted else None
    advice = recommend(study_of(**students), model, target=target).tasks[0].advice
    assert assess(study_of(**changed(students, advice)), model).tasks[0].level == advice.reached
    assert 1 <= len(advice.sentences) <= 3
    if advice.target > advice.level:
        assert all(
            CODES[c.new].suggest and CODES[c.new].weight >= CODES[c.old].weight for c in advice.changes
        )


@pytest.mark.parametrize("seed", range(6))
def test_no_fewer_changes_would_do(study_of, seed):
    grid = np.random.default_rng(seed).choice(["C", "F", "OT", "LS"], (2, 3))
    advice = assess(study_of(A=grid[0], B=grid[1])).tasks[0].advice
    assert advice.reached >= advice.target
    for places in itertools.combinations(range(6), max(round(minutes(advice)) - 1, 0)):
        fewer = grid.copy()
        fewer.flat[list(places)] = "C"
        assert assess(study_of(A=fewer[0], B=fewer[1])).tasks[0].level == advice.level


def test_changes_come_as_a_span_and_read_as_a_suggestion(study_of):
    study = study_of(Ann="C " * 10, Bo="OT C OT C OT OT OT OT C OT")
    assert assess(study).tasks[0].advice.sentences == [
        'The rating might rise to "Satisfactory" if Bo spent 2 minutes (05:00 to 07:00) '
        'in "Contributor (Active)" instead of "Off-task/Disinterested".',
        'You could try saying to Bo: "Is something making it hard to get started? '
        "Let's find a first step together.\"",
    ]


def test_only_the_named_students_change_and_the_exempt_never_do(study_of):
    study = study_of(A="OT " * 6, B="OT " * 6, C="C " * 6)
    assert set(recommend(study, students=["b"]).tasks[0].advice.by_student) == {"B"}
    assert "B" not in assess(study, exempt={("g", "B")}).tasks[0].advice.by_student
    with pytest.raises(InputError, match="not a student"):
        recommend(study, students=["Zed"])


def test_a_target_out_of_reach_is_said_to_be(study_of):
    advice = recommend(study_of(A="OT " * 4, B="F " * 4), students=["A"], target="Effective").tasks[0].advice
    assert advice.scale[advice.reached] == "Satisfactory"
    assert advice.sentences[0] == 'No realistic changes were found that would take this task to "Effective".'


def test_a_lower_target_shows_what_would_harm(study_of):
    advice = recommend(study_of(A="C " * 6, B="C " * 6), target="progressing").tasks[0].advice
    assert advice.reached == 2
    assert "might fall" in advice.sentences[0]
    assert advice.prompt is None


def tempting(code):
    """The built-in rubric, with one limited code worth more than any other."""
    settings = builtin_rubric().settings()
    settings["layers"]["role"]["codes"][code]["weight"] = 1.3
    return parse_rubric(settings, "tempting")


def test_only_one_student_is_asked_to_coordinate(study_of):
    students = {"A": ["OT"] * 6, "B": ["OT"] * 6, "C": ["GG", "GG", "F", "F", "F", "F"]}
    advice = recommend(study_of(tempting("Group guide/Coordinator"), **students), target="E").tasks[0].advice
    assert len({change.student for change in advice.changes if SHORT[change.new] == "GG"}) == 1
    assert all(minute.count("GG") <= 1 for minute in zip(*changed(students, advice).values(), strict=True))


def test_no_resolver_without_a_conflict(study_of):
    students = {"A": ["OT"] * 6, "B": ["F", "CI", "CI", "F", "F", "F"], "C": ["F"] * 6}
    advice = recommend(study_of(tempting("Conflict Resolver"), **students), target="E").tasks[0].advice
    resolved = [minute for minute in zip(*changed(students, advice).values(), strict=True) if "CR" in minute]
    assert resolved
    assert all("CI" in minute for minute in resolved)


def own(kind, step_s, rows):
    layer = {"kind": kind, "step_s": step_s, "codes": {"good": {"weight": 1}, "bad": {}}}
    events = pl.DataFrame(rows, ["student", "code", "start_s", "end_s"], orient="row")
    rubric = parse_rubric({"quality": ["Low", "High"], "layers": {"act": layer}}, "own")
    return build_study(events.with_columns(group=pl.lit("g"), task=pl.lit("t")), rubric=rubric)


def test_changes_stay_within_what_was_observed():
    seen = [(10.0, 45.0), (70.0, 200.0), (215.5, 290.0)]
    advice = assess(own("state", 60, [("A", "bad", *span) for span in seen])).tasks[0].advice
    assert advice.reached == 1
    assert all(any(a <= c.start_s < c.end_s <= b for a, b in seen) for c in advice.changes)


def test_an_event_layer_changes_single_events():
    events = [("A", "bad", t, t + 0.5) for t in (1.0, 2.0, 3.0, 70.0, 80.0)] + [("A", "good", 90.0, 90.0)]
    advice = assess(own("event", 60, events)).tasks[0].advice
    assert (advice.reached, len(set(advice.changes))) == (1, 2)
    assert all(("A", "bad", change.start_s, change.end_s) in events for change in advice.changes)


def test_a_long_task_in_fine_steps_is_still_advised():
    advice = assess(own("state", 1, [(name, "bad", 0.0, 3599.0) for name in "AB"])).tasks[0].advice
    assert advice.reached == 1
    assert 60 <= minutes(advice) <= 68
    assert len(advice.changes) <= 4
