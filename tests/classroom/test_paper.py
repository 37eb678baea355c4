import io
import time

import polars as pl

from groupwork.classroom.studies import lesson_study
from groupwork.data.rubric import parse_rubric
from groupwork.formats.tables.workbook_writer import workbook_bytes


def add(lesson, content, name="sheet.csv"):
    return lesson.app.teacher.post(f"{lesson.path}/sheet", files={"file": (name, content)})


def events(lesson, student):
    found = lesson_study(lesson.app.db, [lesson.lesson]).events.filter(student=student).sort("start_s")
    return found.select("code", "start_s", "end_s", "coder").rows()


def test_the_typed_up_sheet_joins_the_board_and_the_progress(app):
    lesson = app.start(ago_s=0)  # It is started only to type the sheet in.
    book = app.teacher.get(f"{lesson.path}/sheet.xlsx", params={"minutes": 30}).content
    grid = pl.read_excel(io.BytesIO(book), drop_empty_cols=False, infer_schema_length=0)
    typed = grid.with_columns(**{minute: pl.lit("f") for minute in ("2", "3", "30")})
    assert "with 24 codes" in add(lesson, workbook_bytes({"sheet": typed}), "sheet.xlsx").text
    assert events(lesson, "Hugo") == [("Follower", 60, 180, "paper"), ("Follower", 1740, 1800, "paper")]
    assert lesson.lesson.started_at + 1800 <= time.time()
    assert lesson.card("Group 2")["rating"] == "Progressing"
    assert app.teacher.get(f"/classes/{lesson.lesson.class_id}/progress").text.count("F (3 min seen)") == 8


def test_a_sheet_replaces_its_groups_earlier_sheet_and_no_tap(app, lesson):
    lesson.visit(10, Amara="C")
    app.db.run("UPDATE activities SET ended_at = started_at + 120")
    add(lesson, "Group,Student,1,2,3\nGroup 1,Amara,,,OT\nGroup 2,Hugo,F,,").raise_for_status()
    add(lesson, "group;student;1;2;3\n1;AMARA;;;LS").raise_for_status()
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
        assert said in add(observed, text).json()["error"]
    assert app.db.rows("SELECT * FROM taps") == before


def test_a_box_of_an_event_layer_is_one_moment(app):
    lesson = app.start(
        rubric=parse_rubric({"layers": {"moves": {"kind": "event", "codes": {"Ask": {}}}}}, "test")
    )
    add(lesson, "Group,Student,1,2\nGroup 1,Amara,Ask,Ask").raise_for_status()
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
    add(lesson, workbook_bytes({"sheet": typed}), "sheet.xlsx").raise_for_status()
    found = lesson_study(app.db, [lesson.lesson]).events.select("group", "student", "code")
    assert sorted(found.rows()) == [
        ("Group 1", "Amara", "Contributor (Active)"),
        ("Group 1", "Hugo", "Follower"),
        ("Group 2", "Hugo", "Off-task/Disinterested"),
    ]
