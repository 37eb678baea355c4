"""Who sat where and what was seen, as every page reads it."""

import re

import pytest

from groupwork import assess
from groupwork.classroom.store.taps import read_taps

GOOD = {"Amara": "C", "Benedict": "C", "Chiara": "C"}


def test_a_student_who_is_moved_in_takes_no_rating_away(lesson, tmp_path):
    lesson.visit(10, 50, **GOOD, Devendra="C")
    lesson.move("Hugo", "Group 1", at_s=590)
    assert lesson.card("Group 1")["rating"] == "Effective"
    lesson.visit(595, Hugo="C")
    assert lesson.card("Group 1")["rating"] == "Effective"
    assert lesson.report_table()[0] == ("Group 1", "Effective")
    for to in ("study", "xlsx", "eaf"):
        assert [task.quality for task in assess(lesson.export(tmp_path / to, to)).tasks] == ["Effective"]


def test_nobody_is_moved_after_the_end(app, observed):
    observed.post("end")
    refused = app.teacher.post(f"{observed.path}/seats/{observed.students['Hugo']}")
    assert "has ended" in refused.json()["error"]
    # Release 071f38e stored such moves.
    app.db.run(
        "INSERT INTO seats VALUES ('late', ?, ?, ?, ?)",
        *(observed.id, observed.students["Hugo"], observed.groups["Group 1"], observed.lesson.ended_at + 5),
    )
    assert [len(card["students"]) for card in observed.board()["groups"]] == [4, 4]


def test_a_move_ends_a_tap_for_good_and_is_marked_on_the_timelines(app, lesson):
    lesson.visit(560, Amara="C")
    lesson.move("Amara", "Group 2", at_s=570)
    lesson.move("Amara", "Group 1", at_s=580)
    assert [span[3:] for span in lesson.observed("Group 1").spans] == [(560, 570)]
    assert lesson.card("Group 1")["students"][0]["fresh"] is False
    why = lesson.page(group="Group 1")
    assert "left at 09:30; joined at 09:40" in why
    assert why.count('class="move"') == 2
    assert "Amara left at 09:30; Amara joined at 09:40" in lesson.page("report")


def test_late_taps_on_a_student_who_had_moved_or_left_do_not_count(app, lesson):
    link, waiting = lesson.link("Group 1"), lesson.taps(300, Amara="OT", Benedict="OT", Chiara="C")
    lesson.move("Amara", "Group 2", at_s=200)
    lesson.move("Benedict", at_s=200)
    lesson.visit(300, Amara="C")
    assert lesson.send(waiting, link) == {}
    assert [student.name for student in lesson.observed("Group 1").students] == ["Chiara", "Devendra"]
    assert lesson.card("Group 1")["taps"] == 1
    assert lesson.page("taps", "Group 1").count("not in this group then") == 2
    assert len(read_taps(app.db, "1")) == 4


def test_two_observers_count_half_each_on_every_page(app, lesson):
    link = lesson.link("Group 1")
    lesson.visit(10, 200, **GOOD, Devendra="OT")
    lesson.send([*lesson.taps(10, Devendra="C"), *lesson.taps(200, Devendra="C")], link)
    assert lesson.observed("Group 1").amounts[lesson.students["Devendra"]] == pytest.approx(
        {"Contributor (Active)": 90, "Off-task/Disinterested": 90}
    )
    assert lesson.card("Group 1")["notes"] == []
    assert "Most often C and OT (3 min" in app.teacher.get(f"/classes/{lesson.lesson.class_id}/progress").text
    assert len(re.findall('aria-label="Devendra over time', lesson.page(group="Group 1"))) == 2


@pytest.mark.parametrize(
    ("roles", "named"),
    [
        ("GG C C F", []),
        ("C F F F", []),
        ("C F F LS", ["Devendra"]),
        ("C C C OT", ["Devendra"]),
        ("C C CR CI", []),
        ("C LS OT OT", []),
    ],
)
def test_who_may_be_left_out(lesson, roles, named):
    lesson.visit(10, 200, **dict(zip([*GOOD, "Devendra"], roles.split(), strict=True)))
    assert [student.name for student in lesson.observed("Group 1").left_out] == named
