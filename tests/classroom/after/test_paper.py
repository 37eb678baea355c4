import io

import polars as pl

from groupwork.classroom.store.lessons import class_lessons
from groupwork.classroom.studies import lesson_study
from groupwork.data.rubric import parse_rubric
from groupwork.formats.tables.workbook_writer import workbook_bytes


def events(lesson, student):
    found = lesson_study(lesson.app.db, [lesson.lesson]).events.filter(student=student).sort("start_s")
    return found.select("code", "start_s", "end_s", "coder").rows()


def test_the_typed_up_sheet_joins_the_board_and_the_progress(app):
    lesson = app.start(ago_s=0)  # It is started only to type the sheet in.
    book = app.teacher.get(f"{lesson.path}/sheet.xlsx", params={"minutes": 30}).content
    grid = pl.read_excel(io.BytesIO(book), drop_empty_cols=False, infer_schema_length=0)
    typed = grid.with_columns(**{minute: pl.lit("f") for minute in ("2", "3", "30")})
    assert "with 24 codes" in lesson.add_sheet(workbook_bytes({"sheet": typed}), "sheet.xlsx").text
    assert events(lesson, "Hugo") == [("Follower", 60, 180, "paper"), ("Follower", 1740, 1800, "paper")]
    assert lesson.lesson.ended_at == lesson.lesson.started_at + 1800
    assert lesson.card("Group 2")["rating"] == "Progressing"
    assert app.teacher.get(f"/classes/{lesson.lesson.class_id}/progress").text.count("F (3 min seen)") == 8


def test_a_sheet_replaces_its_groups_earlier_sheet_and_no_tap(app, lesson):
    lesson.visit(10, Amara="C")
    app.db.run("UPDATE activities SET ended_at = started_at + 120")
    lesson.add_sheet("Group,Student,1,2,3\nGroup 1,Amara,,,OT\nGroup 2,Hugo,F,,").raise_for_status()
    lesson.add_sheet("group;student;1;2;3\n1;AMARA;;;LS").raise_for_status()
    assert events(lesson, "Amara") == [
        ("Contributor (Active)", 10, 100, "teacher"),
        ("Lone Solver", 120, 180, "paper"),
    ]
    assert events(lesson, "Hugo") == [("Follower", 0, 60, "paper")]
    assert lesson.board()["late"] == 0


def test_a_doubtful_sheet_is_refused_with_the_cause_and_changes_nothing(app, observed):
    app.start(class_id=observed.lesson.class_id)
    before = app.db.rows("SELECT * FROM taps")
    for text, said in [
        ("Group,Student,1\nGroup 1,Amarra,C", 'Did you mean "Amara"'),
        ("Group,Student,1\nGroup 1,Hugo,C", "not recorded in Group 1"),
        ("Group,Student,1\nRed,Amara,C", "not a group here"),
        ("Group,Student,1\nGroup 1,Amara,Talking", 'no codes of "role"'),
        ("Group,Task,Student,1\nGroup 1,Bridges (2),Amara,C", 'is for "Bridges (2)"'),
        ("Group,Student,59,60\nGroup 1,Amara,C,C", "began only"),
    ]:
        assert said in observed.add_sheet(text).json()["error"]
    assert app.db.rows("SELECT * FROM taps") == before


def test_a_corrected_sheet_clears_the_wrong_group_and_a_blank_one_clears_all(app, lesson):
    sheet = "Group,Student,1,2\nGroup 1,Amara,{}\nGroup 2,Hugo,{}"
    lesson.add_sheet(sheet.format("C,F", ",")).raise_for_status()
    backup = app.teacher.get("/backup").content
    assert lesson.card("Group 1")["taps"] == 2
    assert "replaced 2 codes" in lesson.add_sheet(sheet.format(",", "C,F")).text
    assert [lesson.card(group)["taps"] for group in lesson.groups] == [0, 2]
    app.teacher.post("/restore", files={"file": backup})
    assert "with 0 codes" in lesson.add_sheet(sheet.format(",", ",")).text
    assert lesson_study(app.db, [lesson.lesson]) is None


def test_lessons_typed_in_later_keep_their_order_and_can_be_dated(app):
    first = app.start(ago_s=5)
    second = app.start(ago_s=0, class_id=first.lesson.class_id)
    second.visit(0, Amara="C")
    second.post(f"taps/{app.db.rows('SELECT id FROM taps')[0][0]}")  # An undone tap is no obstacle.
    first.add_sheet("Group,Student,1,2\nGroup 1,Amara,C,C").raise_for_status()
    second.add_sheet("Group,Student,44,45\nGroup 1,Amara,F,F").raise_for_status()
    assert [lesson.id for lesson in class_lessons(app.db, first.lesson.class_id)] == [first.id, second.id]
    before = events(second, "Amara"), second.card("Group 1")
    assert "It ran on 3 Feb 2025 from 09:00 to 09:45" in second.post("date", started="2025-02-03T09:00").text
    assert (events(second, "Amara"), second.card("Group 1")) == before
    assert class_lessons(app.db, first.lesson.class_id)[0].id == second.id


def test_the_board_follows_a_corrected_sheet_that_runs_past_now(app):
    lesson = app.start(["Amara"], ago_s=0)
    for code, rating in (("C", "Effective"), ("OT", "Needs Improvement")):
        lesson.add_sheet(f"Group,Student,1,2,3\nGroup 1,Amara,,{code},{code}").raise_for_status()
        assert lesson.card("Group 1")["rating"] == rating


def test_ratings_on_the_sheet_and_from_before_it_are_learned_from(app):
    lesson = app.start(size=2, ago_s=0)
    lesson.post("rating", "Group 1", quality="Effective")
    rows = [f"Group {i // 2 + 1},{name},C,C,F,{'NI' * (i == 2)}" for i, name in enumerate(lesson.students)]
    assert "and 1 rating" in lesson.add_sheet("\n".join(["Group,Student,1,2,3,Rating", *rows])).text
    assert lesson.card("Group 2")["own_rating"] == "Needs Improvement"
    [fit] = app.room.teacher_models.refit()
    assert (fit.ratings, fit.too_early) == (2, 0)


def test_a_sheet_cannot_put_a_student_in_two_groups_at_once(lesson):
    lesson.move("Hugo", "Group 1", at_s=200)
    lesson.add_sheet("Group,Student,1,2\nGroup 2,Hugo,C,C").raise_for_status()
    assert "in two groups at 01:00" in lesson.add_sheet("Group,Student,1,2\nGroup 1,Hugo,,C").text
    lesson.visit(10, Amara="C")
    assert "was not in Group 2 at 05:00" in lesson.add_sheet("Group,Student,5,6\nGroup 2,Hugo,,C").text


def test_a_box_of_an_event_layer_is_one_moment(app):
    lesson = app.start(
        rubric=parse_rubric({"layers": {"moves": {"kind": "event", "codes": {"Ask": {}}}}}, "test")
    )
    lesson.add_sheet("Group,Student,1,2\nGroup 1,Amara,Ask,Ask").raise_for_status()
    assert [row[1:3] for row in events(lesson, "Amara")] == [(0, 0), (60, 60)]


def test_whoever_moved_or_left_can_be_typed_in_where_the_paper_had_them(app, lesson):
    lesson.post(f"seats/{lesson.students['Amara']}")
    app.teacher.post(
        f"{lesson.path}/seats/{lesson.students['Hugo']}", data={"group": lesson.groups["Group 1"]}
    )
    book = app.teacher.get(f"{lesson.path}/sheet.xlsx").content
    grid = pl.read_excel(io.BytesIO(book), drop_empty_cols=False, infer_schema_length=0)
    typed = grid.filter(pl.col("Student").is_in(["Amara", "Hugo"])).with_columns(
        pl.Series("1", ["C", None, "OT"]), pl.Series("3", [None, "F", None])
    )
    lesson.add_sheet(workbook_bytes({"sheet": typed}), "sheet.xlsx").raise_for_status()
    found = lesson_study(app.db, [lesson.lesson]).events.select("group", "student", "code")
    assert sorted(found.rows()) == [
        ("Group 1", "Amara", "Contributor (Active)"),
        ("Group 1", "Hugo", "Follower"),
        ("Group 2", "Hugo", "Off-task/Disinterested"),
    ]
