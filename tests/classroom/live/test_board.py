import itertools
import json
import math

import pytest

from groupwork.classroom.extension import Extension, Note
from groupwork.classroom.live.board import Board
from groupwork.classroom.live.board_view import board_view
from groupwork.data.rubric import parse_rubric

GOOD = {"Amara": "C", "Benedict": "C", "Chiara": "C"}


def test_groups_come_in_order_of_need_with_one_thing_to_say(observed):
    view = observed.board()
    assert [(card["name"], card["rating"]) for card in view["groups"]] == [
        ("Group 2", "Needs Improvement"),
        ("Group 1", "Effective"),
    ]
    worst, best = view["groups"]
    assert view["headline"] == "Group 2 may need you most."
    assert (
        worst["tip"]["words"] in observed.lesson.scheme.codes["Off-task/Disinterested"].wordings.group_lasting
    )
    assert best["tip"] is None
    board, now = (
        Board(observed.app.db, observed.app.room.teacher_models, observed.id),
        observed.lesson.started_at + 601,
    )
    board.update(now, math.inf)
    view = board_view(board, now, {})
    assert view["visit"] == "Group 1 has waited longest: last visited 6 min ago."
    assert view["groups"][0]["observed"] == "Observed 3 of 10 min; visited 5 min ago"


def test_after_the_end_the_board_looks_back(observed):
    observed.post("end")
    view = observed.board()
    assert (view["headline"], view["visit"]) == ("Group 2 may have needed you most.", None)
    tip = view["groups"][0]["tip"]
    assert (tip["lead"][:9], tip["student"]) == ("Next time", None)


def test_taps_after_the_end_are_pointed_out_and_count_once_she_moves_it(app, lesson):
    link = lesson.link("Group 1")
    lesson.visit(10, **GOOD, Devendra="C")
    app.db.run("UPDATE activities SET ended_at = started_at + 150")
    assert lesson.board()["late"] == 0
    assert lesson.send(lesson.taps(200, **GOOD, Devendra="C"), link) == {}
    assert (lesson.board()["late"], lesson.card("Group 1")["rating"]) == (4, "Too little observed")
    assert "4 taps do not count" in app.teacher.get(f"{lesson.path}/afterwards").text
    assert "not count" not in lesson.post("extend").text
    assert (lesson.board()["late"], lesson.card("Group 1")["rating"]) == (0, "Effective")
    assert lesson.lesson.ended_at - lesson.lesson.started_at == pytest.approx(290, abs=0.01)


def test_the_evidence_for_one_group_rates_no_other(app, observed):
    text = app.teacher.get(f"{observed.path}/groups/{observed.groups['Group 2']}").text
    assert "Why the app says Needs Improvement" in text
    assert app.room.boards[observed.id].monitors[observed.groups["Group 1"]].task is None
    assert observed.card("Group 2")["tip"]


def test_one_glance_is_too_little(lesson):
    lesson.visit(10, **GOOD, Devendra="C")
    view = lesson.board()
    assert {card["rating"] for card in view["groups"]} == {"Too little observed"}
    assert view["visit"] == "Group 2 has not been visited yet."


def test_one_glance_is_too_little_at_the_very_start_too(app):
    lesson = app.start(ago_s=70)
    lesson.visit(0, **GOOD, Devendra="C")
    assert lesson.card("Group 1")["rating"] == "Too little observed"


def test_unobserved_is_never_left_out(app, lesson):
    lesson.visit(10, 200, 400, **GOOD)
    assert lesson.card("Group 1")["notes"] == []
    lesson.visit(10, 200, Devendra="OT")
    assert lesson.card("Group 1")["notes"][0]["text"].startswith("Devendra seldom joined in")
    app.teacher.post(f"/students/{lesson.students['Devendra']}", data={"name": "Devendra", "exempt": "on"})
    card = lesson.card("Group 1")
    assert (card["notes"], card["tip"]) == ([], None)


def test_nobody_is_left_out_of_a_group_that_is_all_off_task(observed):
    assert observed.card("Group 2")["notes"] == []


def test_a_projector_gets_no_names(app, lesson):
    lesson.visit(10, 200, **GOOD, Devendra="OT")
    notes = {lesson.groups["Group 1"]: [Note("Amara's phone is quiet", personal=True), Note("Lively")]}
    app.room.extensions = [Extension(notes=lambda *_: notes)]
    assert "Amara's phone" in json.dumps(lesson.board())
    hidden = json.dumps(lesson.board(names=False))
    assert "say to one student" in hidden
    assert "Lively" in hidden
    assert not any(word in hidden for pair in lesson.students.items() for word in pair)


def test_her_rating_wins_until_she_takes_it_back(observed):
    observed.post("rating", "Group 1", quality="Working Independently")
    first = observed.board()["groups"][0]
    assert (first["name"], first["rating"], first["app_rating"]) == (
        "Group 1",
        "Working Independently",
        "Effective",
    )
    observed.post("rating", "Group 1", quality="")
    assert observed.card("Group 1")["rating"] == "Effective"


def test_within_a_rating_the_lowest_score_comes_first(lesson):
    lesson.visit(10, 200, Amara="GG", Benedict="C", Chiara="F", Devendra="LS")
    lesson.visit(10, 200, Elif="OT", Finnian="OT", Graça="OT", Hugo="OT")
    view = lesson.board()
    assert [card["rating"] for card in view["groups"]] == ["Needs Improvement"] * 2
    assert view["headline"] == "Group 2 and Group 1 may need you most."


def test_an_emptied_group_goes_last_and_out_of_the_headline(observed):
    for name in ("Elif", "Finnian", "Graça", "Hugo"):
        observed.move(name, "Group 1")
    view = observed.board()
    assert [(card["name"], card["tip"]) for card in view["groups"]] == [("Group 1", None), ("Group 2", None)]
    assert view["headline"] == "Every group is doing well."


def test_why_in_a_behaviour_activity_says_what_would_give_a_rating(app):
    lesson = app.start(layer="behaviour")
    lesson.visit(10, 200, Amara="Talking", Benedict="Reading", Chiara="Writing")
    why = lesson.page(group="Group 1")
    assert ("no codes of" in why, "These codes have no weights" in why) == (False, True)


def test_dismissed_advice_stays_out_of_the_report_and_the_card_keeps_its_step(app, lesson):
    lesson.visit(10, 200, **GOOD, Devendra="OT")
    tip = lesson.card("Group 1")["tip"]
    before = app.teacher.get(f"{lesson.path}/report").text
    lesson.post("advice", "Group 1", student=tip["student"], words=tip["words"], accepted="false")
    after = app.teacher.get(f"{lesson.path}/report").text
    assert ("saying to Devendra" in before, "saying to Devendra" in after) == (True, False)
    assert lesson.lesson.scheme.codes["Off-task/Disinterested"].prompt in after


def test_an_undo_shows_at_once(lesson):
    taps = lesson.visit(10, 200, **GOOD, Devendra="C")
    assert lesson.card("Group 1")["rating"] == "Effective"
    lesson.send([tap | {"code": None, "revision": 1} for tap in taps[4:]])
    card = lesson.card("Group 1")
    assert (card["rating"], card["taps"]) == ("Too little observed", 4)


def test_a_group_on_the_border_does_not_flicker(app):
    lesson = app.start(["Amara"], ago_s=700)
    # The running mean swings across the cut at 0.5 every few seconds.
    lesson.visit(0, *range(15, 600, 20), Amara="C")
    lesson.visit(*range(5, 600, 20), Amara="OT")

    def changes(make_board):
        levels = []
        for second in range(150, 600, 7):
            board = make_board()
            board.update(board.lesson.started_at + second, math.inf)
            levels += [monitor.task.level for monitor in board.monitors.values()]
        return len(list(itertools.groupby(levels))) - 1

    steady = Board(app.db, app.room.teacher_models, lesson.id)
    assert changes(lambda: steady) == 0
    assert changes(lambda: Board(app.db, app.room.teacher_models, lesson.id)) > 10


def test_a_lasting_change_does_move_the_rating(app):
    lesson = app.start(["Amara"], ago_s=700)
    lesson.visit(0, 90, Amara="C")
    lesson.visit(180, 270, Amara="OT")
    board, levels = Board(app.db, app.room.teacher_models, lesson.id), []
    for second in range(150, 500, 6):
        board.update(board.lesson.started_at + second, math.inf)
        levels += [monitor.task.level for monitor in board.monitors.values()]
    assert [level for level, _ in itertools.groupby(levels)][:3] == [4, 3, 2]


def test_an_event_rubric_without_weights_records_but_does_not_rate(app):
    settings = {
        "quality": ["Low", "High"],
        "layers": {"moves": {"kind": "event", "codes": {"Ask": {}, "Tell": {}}}},
    }
    lesson = app.start(rubric=parse_rubric(settings, "test"))
    lesson.visit(1, 2, 3, Amara="Ask", Benedict="Tell")
    card = lesson.card("Group 1")
    assert (card["rating"], card["observed"][:8]) == ("No rating", "6 events")
    for page in ("observe", "report", "cards", f"groups/{card['id']}"):
        assert app.teacher.get(f"{lesson.path}/{page}").status_code == 200
    assert app.teacher.get(f"/classes/{lesson.lesson.class_id}/progress").status_code == 200


def test_rating_first_keeps_the_apps_rating_out_of_sight(app):
    lesson = app.start(rate_first=True)
    lesson.visit(10, 200, **GOOD, Devendra="C", Elif="C", Finnian="C", Hugo="C")
    assert "Effective" not in json.dumps(lesson.board())
    assert "Why the app" not in app.teacher.get(f"{lesson.path}/groups/{lesson.groups['Group 1']}").text
    lesson.post("rating", "Group 1", quality="Progressing")
    lesson.post("unveil", "Group 2")
    assert [card["app_rating"] for card in lesson.board()["groups"]] == ["Effective", "Effective"]
    lesson.post("rating", "Group 2", quality="Effective")
    assert [group.teacher_ratings[0].blind for group in lesson.lesson.groups.values()] == [True, False]


def test_absences_marked_late_do_not_keep_a_group_from_its_rating(app, lesson):
    for name in ("Chiara", "Devendra"):
        lesson.post(f"seats/{lesson.students[name]}")
    lesson.visit(10, 200, Amara="C", Benedict="C")
    card = lesson.card("Group 1")
    assert (card["rating"], card["observed"][:10]) == ("Effective", "Observed 3")
    assert lesson.report_table()[0] == ("Group 1", "Effective")
    assert app.teacher.get(f"{lesson.path}/groups/{card['id']}").status_code == 200
