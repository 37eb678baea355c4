import pytest

GOOD = {"Amara": "C", "Benedict": "C", "Chiara": "C"}


def answer(lesson, group, tip, accepted):
    lesson.post("advice", group, student=tip["student"] or "", words=tip["words"], accepted=accepted)


def test_advice_goes_to_the_group_and_once_dismissed_to_one_student_after_another(observed):
    first = observed.card("Group 2")["tip"]
    assert (first["lead"], first["student"]) == ("You could say to the group:", None)
    answer(observed, "Group 2", first, False)
    second = observed.card("Group 2")["tip"]
    answer(observed, "Group 2", second, False)
    third = observed.card("Group 2")["tip"]
    assert third["student"] not in (None, second["student"])
    answer(observed, "Group 2", third, True)
    assert observed.card("Group 2")["tip"]["lead"].startswith("You chose to say")


def test_a_dismissal_can_be_undone(lesson):
    lesson.visit(10, 200, **GOOD, Devendra="OT")
    tip = lesson.card("Group 1")["tip"]
    answer(lesson, "Group 1", tip, False)
    [dismissal] = lesson.card("Group 1")["dismissed"]
    assert (dismissal["who"], lesson.card("Group 1")["tip"]) == ("Devendra", None)
    lesson.post(f"advice/{dismissal['id']}/undo", "Group 1")
    assert lesson.card("Group 1")["tip"] == tip


@pytest.mark.parametrize(("earlier", "lasting"), [("OT", True), ("C", False)])
def test_the_words_depend_on_how_long_it_has_lasted(lesson, earlier, lasting):
    lesson.visit(10, **GOOD, Devendra=earlier)
    lesson.visit(400, **GOOD, Devendra="OT")
    lesson.post("rating", "Group 1", quality="Progressing")
    firmer = lesson.lesson.scheme.codes["Off-task/Disinterested"].wordings.student_lasting
    assert (lesson.card("Group 1")["tip"]["words"] in firmer) == lasting


def test_what_she_has_said_is_not_suggested_again(app, lesson):
    lesson.visit(10, 200, **GOOD, Devendra="OT", Elif="C", Finnian="C", Graça="C", Hugo="OT")
    tip = lesson.card("Group 1")["tip"]
    assert tip["other_words"]
    assert lesson.card("Group 2")["tip"]["words"] != tip["words"]
    answer(lesson, "Group 1", tip, True)
    app.db.run("UPDATE replies SET at = at - 400")
    later = lesson.card("Group 1")["tip"]
    assert (later["student"], later["open"]) == (tip["student"], True)
    assert tip["words"] not in [later["words"], *later["other_words"]]
    assert lesson.card("Group 2")["tip"]["other_words"][-1] == tip["words"]


def test_after_a_correction_the_advice_follows_the_corrected_tap(lesson):
    *_, last = lesson.visit(10, 200, 400, **GOOD, Devendra="OT")
    codes = lesson.lesson.scheme.codes
    assert lesson.card("Group 1")["tip"]["words"] in codes[last["code"]].wordings.student_lasting
    lesson.post(f"taps/{last['id']}", code="Lone Solver")
    assert lesson.card("Group 1")["tip"]["words"] == codes["Lone Solver"].prompt
    lesson.post(f"taps/{last['id']}", code="Contributor (Active)")
    assert lesson.card("Group 1")["tip"] is None
