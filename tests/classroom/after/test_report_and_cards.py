from datetime import datetime

from groupwork.classroom.after.cards import lesson_cards


def card_of(lesson, name):
    return lesson_cards(lesson.app.db, lesson.lesson)[lesson.students[name]]


def test_her_ratings_lead_the_report_and_an_untapped_group_stays_in_it(app):
    lesson = app.start(size=3)
    lesson.visit(10, 200, Amara="C", Benedict="C", Chiara="C", Devendra="F", Elif="F", Finnian="F")
    lesson.post("rating", "Group 1", quality="Needs Improvement")
    lesson.post("rating", "Group 3", quality="Satisfactory")
    assert lesson.report_table() == [
        ("Group 1", "Needs Improvement (yours)"),
        ("Group 2", "Progressing"),
        ("Group 3", "Satisfactory (yours)"),
    ]
    saved = app.teacher.get(f"{lesson.path}/report", params={"save": True}).text
    assert "Look first at Group 1" in saved
    assert "Needs Improvement (yours)</h3>" in saved
    assert "The app rated it Effective" in saved
    assert "<h1>7B: Bridges</h1>" in saved
    assert f"{datetime.fromtimestamp(lesson.lesson.started_at):%B %Y}" in saved


def test_a_moved_students_card_rests_on_all_that_was_seen(app):
    lesson = app.start(ago_s=1500)
    lesson.visit(*range(0, 1080, 60), Amara="GG")
    lesson.move("Amara", "Group 2", at_s=1100)
    lesson.visit(1200, Amara="OT")
    card = card_of(lesson, "Amara")
    assert (card.group, card.strength) == ("Group 2", "You helped your group decide what to do next.")
    assert card.next_step != lesson.lesson.scheme.codes["Off-task/Disinterested"].prompt


def test_students_who_were_seen_briefly_are_named_and_she_can_write_their_cards(app):
    lesson = app.start(["Amara", "Benedict", "Chiara"])
    lesson.visit(10, Amara="C")
    lesson.visit(590, Benedict="C")
    assert "too little to go on for Benedict and Chiara" in lesson.page("cards")
    lesson.post(f"cards/{lesson.students['Benedict']}", strength="You held the tower.")
    report = lesson.page("report")
    assert "You held the tower." in report
    assert "no card for Chiara:" in report


def test_an_emptied_box_gets_the_apps_words_and_no_advice_takes_an_edited_next_step_too(observed):
    drafted, path = card_of(observed, "Amara"), f"cards/{observed.students['Amara']}"
    assert observed.post(path, next_step="Try the glue.").json()["strength"] == drafted.strength
    observed.set_student("Amara", exempt="on")
    assert card_of(observed, "Amara").next_step is None
    assert "Try the glue." not in observed.page("cards") + observed.page("report")
