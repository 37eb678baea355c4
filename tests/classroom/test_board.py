import itertools
import json
import math
import time

import numpy as np
import pytest

from groupwork.classroom.after.review import assess_lesson
from groupwork.classroom.extension import Extension, Note
from groupwork.classroom.live.board import Board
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
    assert worst["tip"]["words"] == "Which part of the task would you like to take on next?"
    assert best["tip"] is None
    board, now = (
        Board(observed.app.db, observed.app.room.learner, observed.id),
        observed.lesson.started_at + 601,
    )
    board.update(now, math.inf)
    view = board.view(now, {})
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
    assert app.room.boards[observed.id].watches[observed.groups["Group 1"]].task is None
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


def test_advice_can_be_dismissed_or_accepted(observed):
    first = observed.card("Group 2")["tip"]
    observed.post("advice", "Group 2", student=first["student"], words=first["words"], accepted="false")
    second = observed.card("Group 2")["tip"]
    assert second["student"] not in (None, first["student"])
    observed.post("advice", "Group 2", student=second["student"], words=second["words"], accepted="true")
    assert observed.card("Group 2")["tip"]["lead"].startswith("You chose to say")


def test_dismissed_advice_stays_out_of_the_report_and_the_card_keeps_its_step(app, lesson):
    lesson.visit(10, 200, **GOOD, Devendra="OT")
    tip = lesson.card("Group 1")["tip"]
    before = app.teacher.get(f"{lesson.path}/report").text
    lesson.post("advice", "Group 1", student=tip["student"], words=tip["words"], accepted="false")
    after = app.teacher.get(f"{lesson.path}/report").text
    assert ("saying to Devendra" in before, "saying to Devendra" in after) == (True, False)
    assert after.count(tip["words"]) == 1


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
            levels += [watch.task.level for watch in board.watches.values()]
        return len(list(itertools.groupby(levels))) - 1

    steady = Board(app.db, app.room.learner, lesson.id)
    assert changes(lambda: steady) == 0
    assert changes(lambda: Board(app.db, app.room.learner, lesson.id)) > 10


def test_a_lasting_change_does_move_the_rating(app):
    lesson = app.start(["Amara"], ago_s=700)
    lesson.visit(0, 90, Amara="C")
    lesson.visit(180, 270, Amara="OT")
    board, levels = Board(app.db, app.room.learner, lesson.id), []
    for second in range(150, 500, 6):
        board.update(board.lesson.started_at + second, math.inf)
        levels += [watch.task.level for watch in board.watches.values()]
    assert [level for level, _ in itertools.groupby(levels)][:3] == [4, 3, 2]


def test_the_board_and_the_report_agree(app):
    activity_id = app.teacher.post("/try").url.path.split("/")[2]
    app.teacher.post(f"/activities/{activity_id}/end")
    board = app.room.boards[activity_id]
    board.update(time.time(), math.inf)
    live = {watch.task.group: watch.task.score for watch in board.watches.values()}
    assert len(live) == 6
    assert live == pytest.approx(
        {task.group: task.score for task in assess_lesson(app.room, board.lesson).tasks}
    )


def test_a_move_ends_the_tap_and_leaves_the_past_with_the_old_group(app, lesson):
    before_s = time.time() - lesson.lesson.started_at
    lesson.visit(before_s - 1, Amara="C")
    lesson.post(f"seats/{lesson.students['Amara']}")
    after_s = time.time() - lesson.lesson.started_at
    assert len(lesson.card("Group 1")["students"]) == 3
    app.teacher.post(
        f"{lesson.path}/seats/{lesson.students['Amara']}", data={"group": lesson.groups["Group 2"]}
    )
    assert [len(lesson.card(group)["students"]) for group in lesson.groups] == [3, 5]
    board = Board(app.db, app.room.learner, lesson.id)
    board.update(time.time() + 300, math.inf)
    [span] = board.watches[lesson.groups["Group 1"]].observed
    assert before_s - 0.001 <= span.end_s <= after_s + 0.001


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
    assert [group.judgements[0].blind for group in lesson.lesson.groups.values()] == [True, False]


def test_her_ratings_refit_the_model_and_only_blind_ones_test_it(app):
    names, rng = [f"S{n}" for n in range(32)], np.random.default_rng(0)
    lesson = app.start(names, size=2)
    # Unlike the rubric, this teacher thinks well of a group that follows.
    hers = {"F": "Effective", "OT": "Working Independently"}
    codes = list(hers) * 8
    for number, code in enumerate(codes):
        lesson.visit(10, 110, 210, **dict.fromkeys(names[2 * number : 2 * number + 2], code))
        lesson.visit(int(rng.integers(220, 290)), **{names[2 * number]: "C"})
    for number, code in enumerate(codes, 1):
        if number == 13:
            assert lesson.card("Group 15")["app_rating"] == "Progressing"
        lesson.post("rating", f"Group {number}", quality=hers[code])
    lesson.post("rating", "Group 1", quality="Satisfactory")
    assert "times in 12," in app.teacher.get("/agreement").text
    [fit] = app.room.learner.refit()
    assert (fit.ratings, fit.groups, fit.commonest) == (16, 12, 6)
    assert [level for level, _ in fit.tests].count(4) == 6
    assert fit.within(1) == 12
    assert lesson.card("Group 15")["app_rating"] == "Effective"
    assert "16 ratings of your own" in lesson.board()["basis"]
    assert "fitted" in app.teacher.get(f"{lesson.path}/report").text
    app.start(names, class_id=lesson.lesson.class_id, layer="behaviour")
    progress = app.teacher.get(f"/classes/{lesson.lesson.class_id}/progress").text
    assert "Bridges: Ratings come from a model" in progress
    assert "Bridges (2): These codes have no weights" in progress
    simulated = app.teacher.post("/try").url.path
    assert "rubric's own rule" in app.teacher.get(simulated + ".json").json()["basis"]
    app.teacher.post(f"/classes/{lesson.lesson.class_id}/delete")
    assert app.room.learner.refit() == []


def test_absences_marked_late_do_not_keep_a_group_from_its_rating(app, lesson):
    for name in ("Chiara", "Devendra"):
        lesson.post(f"seats/{lesson.students[name]}")
    lesson.visit(10, 200, Amara="C", Benedict="C")
    card = lesson.card("Group 1")
    assert (card["rating"], card["observed"][:10]) == ("Effective", "Observed 3")
    assert "Effective" in [task.quality for task in assess_lesson(app.room, lesson.lesson).tasks]
    assert app.teacher.get(f"{lesson.path}/groups/{card['id']}").status_code == 200
