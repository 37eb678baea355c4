import shutil
import sqlite3
from contextlib import closing

import polars as pl
import pytest

from groupwork.classroom.extension import Extension
from groupwork.classroom.routes.pages import zipped
from groupwork.classroom.store import database
from groupwork.classroom.store.database import Database
from groupwork.classroom.store.rubrics import all_rubrics
from groupwork.data.errors import InputError
from groupwork.formats.study.source import read_study


def contents(app):
    tables = ["classes", "students", "activities", "groups", "seats", "taps", "judgements", "cards"]
    return {table: sorted(map(tuple, app.db.rows(f"SELECT * FROM {table}")), key=str) for table in tables}


def on_disk(app):
    return b"".join(file.read_bytes() for file in app.room.folder.rglob("*") if file.is_file())


@pytest.mark.parametrize("to", ["study", "eaf", "xlsx"])
def test_an_export_reads_back_and_gives_the_report_when_dropped_in(app, observed, tmp_path, to):
    observed.post("rating", "Group 2", quality="Progressing")
    folder = observed.export(tmp_path / "out", to=to)
    study = read_study(folder)
    assert study.events.filter(student="Graça").select("group", "task", "code", "start_s", "end_s").sort(
        "start_s"
    ).rows() == [
        ("Group 2", "Bridges", "Follower", 100, 190),
        ("Group 2", "Bridges", "Follower", 300, 390),
    ]
    assert study.ratings.select("group", "quality").rows() == [("Group 2", "Progressing")]
    if to == "study":
        files = [("files", (file.name, file.read_bytes())) for file in folder.iterdir()]
        report = app.teacher.post("/files/report", files=files)
        assert "Needs Improvement" in report.text
        assert "sandbox" in report.headers["content-security-policy"]
        assert list(app.room.scratch.iterdir()) == []


def test_dropped_elan_files_give_a_report_with_or_without_names(app, observed, tmp_path):
    folder = observed.export(tmp_path / "out", to="eaf")
    files = [("files", (file.name, file.read_bytes())) for file in folder.glob("*.eaf")]
    assert "Finnian" in app.teacher.post("/files/report", files=files).text
    unnamed = app.teacher.post("/files/report", files=files, data={"pseudonymise": "on"}).raise_for_status()
    assert "Finnian" not in unnamed.text


def test_a_pseudonymised_export_has_no_names(app, observed, tmp_path):
    folder = observed.export(tmp_path / "out", to="study", pseudonymise="on")
    text = "".join(file.read_text() for file in folder.iterdir())
    assert not any(name in text for name in observed.students)


def test_a_dropped_file_cannot_leave_its_folder_and_faults_are_named(app):
    table = b"group,task,student,code,start_s,end_s\ng,t,Ann,Folower,0,60"
    error = app.teacher.post("/files/report", files={"files": ("../../events.csv", table)}).json()["error"]
    assert error.startswith("events.csv, row 2")
    assert 'Did you mean "Follower"' in error
    assert b"Folower" not in on_disk(app)


def test_her_own_rubric_can_be_picked(app):
    rubric = (
        'name = "Ours"\nquality = ["Low", "High"]\n[layers.part.codes]\nOn = {weight = 1}\nOff = {weight = 0}'
    )
    assert "Ours" in app.teacher.post("/rubrics", files={"file": ("ours.toml", rubric)}).text
    assert "part (Ours)" in app.add_list("Ann\nBo").text
    assert (
        "ours.toml" in app.teacher.post("/rubrics", files={"file": ("ours.toml", "name =")}).json()["error"]
    )


def test_versions_of_a_rubric_are_told_apart_and_an_unused_one_can_go(app):
    for code in ("On", "Off"):
        text = app.teacher.post(
            "/rubrics", files={"file": ("r.toml", f'name = "Ours"\n[layers.x.codes.{code}]')}
        ).text
    assert "Ours (2)" in text
    _, used, unused = all_rubrics(app.db)
    app.start(rubric=all_rubrics(app.db)[used])
    for rubric_id in (used, unused):
        app.teacher.post(f"/rubrics/{rubric_id}/delete").raise_for_status()
    assert list(all_rubrics(app.db))[1:] == [used]


def test_an_edited_card_reaches_the_report(app, observed):
    card = f"cards/{observed.students['Hugo']}"
    observed.post(card, strength="You <b>fetched</b> the straws.", next_step="")
    for page in ("cards", "report"):
        assert "You &lt;b&gt;fetched" in app.teacher.get(f"{observed.path}/{page}").text
    observed.post(card, strength="", next_step="")
    assert "fetched" not in app.teacher.get(f"{observed.path}/cards").text


def test_progress_follows_a_student_across_activities(app, observed):
    later = app.start(["Hugo", "Amara"], ago_s=300, class_id=observed.lesson.class_id)
    later.visit(10, 110, Hugo="F", Amara="C")
    text = app.teacher.get(f"/classes/{observed.lesson.class_id}/progress").text
    hugo = text[text.index(">Hugo") :]
    assert hugo.index("Contributor (Active)") < hugo.index("Most often F") < hugo.index("Most often OT")
    assert "Bridges (2)" in text


def test_progress_picks_no_role_out_of_a_tie_and_calls_no_newcomer_absent(app, lesson):
    for at_s, code in [(10, "F"), (98, "C"), (300, "OT")]:
        lesson.visit(at_s, Hugo=code)
    app.add_list("Zora", class_id=lesson.lesson.class_id)
    text = app.teacher.get(f"/classes/{lesson.lesson.class_id}/progress").text
    assert "Most often C, F and OT (" in text
    assert "Not there" in text[text.index(">Zora") :]


def test_an_extensions_events_are_exported_as_a_layer(app, observed, tmp_path):
    row = {
        "group_id": observed.groups["Group 1"],
        "student_id": observed.students["Amara"],
        "layer": "movement",
    }
    row |= {"code": "nod", "start_s": 5.0, "end_s": 9.0, "source": "model"}
    app.room.extensions = [Extension(events=lambda *_: pl.DataFrame([row]))]
    events = read_study(observed.export(tmp_path / "out", to="study")).events
    assert events.filter(layer="movement").select("group", "student").rows() == [("Group 1", "Amara")]


def test_a_student_who_is_never_recorded_is_erased_and_refused(app, observed, tmp_path):
    backup, [tap] = app.teacher.get("/backup").content, observed.taps(400, Hugo="C")
    app.teacher.post(f"/students/{observed.students['Hugo']}", data={"name": "Hugo", "unrecorded": "on"})
    app.teacher.post("/restore", files={"file": ("b.backup", backup)}).raise_for_status()
    assert tap["id"] in observed.send([tap])
    assert app.db.rows("SELECT * FROM taps WHERE student_id = ?", tap["student"]) == []
    for page in ("observe", "board.json", "sheet", "report", "cards"):
        assert "Hugo" not in app.teacher.get(f"{observed.path}/{page}").raise_for_status().text
    assert not any(
        "Hugo" in file.read_text() for file in observed.export(tmp_path / "out", to="study").iterdir()
    )


def test_deleting_leaves_no_trace_on_disk(app, observed):
    observed.post(f"cards/{observed.students['Finnian']}", strength="Kept the glue safe")
    assert "Finnian" in str(observed.board())
    app.teacher.post(f"/students/{observed.students['Finnian']}/delete").raise_for_status()
    assert not any(
        word.encode() in on_disk(app) for word in ("Finnian", "glue safe", observed.students["Finnian"])
    )
    assert observed.card("Group 2")["taps"] == 6
    app.teacher.post(f"/classes/{observed.lesson.class_id}/delete").raise_for_status()
    assert b"Devendra" not in on_disk(app)
    assert not any(contents(app).values())
    assert app.teacher.get(f"{observed.path}/board.json").status_code == 404


def test_a_backup_restores_whole_on_another_computer_without_its_links(app, observed, serve, tmp_path):
    observed.post("rating", "Group 2", quality="Progressing")
    link, backup = observed.link("Group 1"), app.teacher.get("/backup").content
    other = serve(tmp_path / "other")
    for _ in range(2):
        assert "is restored" in other.teacher.post("/restore", files={"file": ("b.backup", backup)}).text
        assert contents(other) == contents(app)
    assert other.stranger.get(link).status_code == 403


def test_restoring_loses_nothing_newer(app, observed):
    backup, class_id = app.teacher.get("/backup").content, observed.lesson.class_id
    app.teacher.post(f"/students/{observed.students['Hugo']}/delete")
    app.add_list("Hugo", class_id=class_id)
    observed.visit(500, Elif="C")
    app.teacher.post("/restore", files={"file": ("b.backup", backup)}).raise_for_status()
    assert observed.card("Group 2")["taps"] == 9
    assert {"Hugo", "Hugo (2)"} <= {student.name for student in observed.lesson.students.values()}


def test_a_newer_backups_never_record_wins_and_what_was_skipped_is_said(app, observed, serve, tmp_path):
    older = app.teacher.get("/backup").content
    observed.set_student("Hugo", unrecorded="on")
    observed.set_student("Elif", name="Elif K")
    newer, other = app.teacher.get("/backup").content, serve(tmp_path / "other")
    other.teacher.post("/restore", files={"file": older})
    said = other.teacher.post("/restore", files={"file": newer}).text
    assert "Never record for Hugo" in said
    assert "keeps its own: 1 student&#39;s name or settings" in said
    assert other.db.rows("SELECT 1 FROM taps WHERE student_id = ?", observed.students["Hugo"]) == []
    # Her later choice to record him again outlasts the backup's.
    observed.set_student("Hugo", unrecorded="off")
    observed.visit(400, Hugo="C")
    assert "Never record for" not in app.teacher.post("/restore", files={"file": newer}).text
    assert observed.card("Group 2")["taps"] == 7


def test_a_bad_backup_changes_nothing(app, observed):
    before, backup = contents(app), app.teacher.get("/backup").content
    with closing(sqlite3.connect(":memory:")) as foreign:
        foreign.execute("CREATE TABLE classes (id)")
        bad = [b"", b"names,only", backup[: len(backup) // 2], foreign.serialize()]
    for content in bad:
        assert app.teacher.post("/restore", files={"file": ("b.backup", content)}).status_code == 400
    assert contents(app) == before


def test_migrations_keep_data_and_run_whole_or_not_at_all(tmp_path, monkeypatch):
    path, scripts = tmp_path / "db", shutil.copytree(database.MIGRATIONS, tmp_path / "scripts")
    monkeypatch.setattr(database, "MIGRATIONS", scripts)
    with closing(Database(path)) as db:
        db.run("INSERT INTO classes (id, name) VALUES ('c', '7B')")
    (scripts / "999.sql").write_text("ALTER TABLE classes ADD room TEXT DEFAULT 'lab'; NONSENSE")
    with pytest.raises(InputError):
        Database(path)
    (scripts / "999.sql").write_text("ALTER TABLE classes ADD room TEXT DEFAULT 'lab'")
    with closing(Database(path)) as db:
        assert [db.get("classes", "c")[column] for column in ("name", "room")] == ["7B", "lab"]
    (scripts / "999.sql").unlink()
    with pytest.raises(InputError, match="newer groupwork"):
        Database(path)


@pytest.mark.parametrize("to", ["study", "eaf", "xlsx"])
def test_an_exported_zip_can_be_dropped_back_in(app, observed, to):
    data = app.teacher.get(f"/classes/{observed.lesson.class_id}/export", params={"to": to}).content
    report = app.teacher.post("/files/report", files={"files": ("7B.ZIP", data)})
    assert "Finnian" in report.text
    assert "Needs Improvement" in report.text


def test_a_zip_of_several_studies_is_not_merged(app):
    data = zipped({"spring/events.csv": "a", "autumn/other.csv": "b"})
    assert "several folders" in app.teacher.post("/files/report", files={"files": ("a.zip", data)}).text


def test_numbered_activities_keep_their_order_in_time(app, observed, tmp_path):
    later = app.start(["Hugo"], ago_s=300, class_id=observed.lesson.class_id)
    later.visit(10, Hugo="LS")
    app.db.run("UPDATE activities SET name = 'Algebra' WHERE id = ?", later.id)
    events = read_study(observed.export(tmp_path / "out", to="study", pseudonymise="on")).events
    assert events.filter(code="Lone Solver")["task"].to_list() == ["Task 2"]


def test_a_zip_that_expands_hugely_is_refused_before_it_is_unpacked(app):
    data = zipped({"events.csv": bytes(30_000_000)})
    assert "times its size" in app.teacher.post("/files/report", files={"files": ("a.zip", data)}).text
    assert "times its size" in app.read_list(file=("a.xlsx", data)).text


def test_a_full_disk_is_named_and_loses_nothing(app, observed, serve, tmp_path):
    taps = [tap for at_s in range(400) for tap in observed.taps(at_s, Amara="C")]
    other = serve(tmp_path / "other")
    other.start().visit(*range(400), Amara="C")
    backup, before = other.teacher.get("/backup").content, contents(app)
    with app.db.write() as connection:
        connection.execute("PRAGMA max_page_count = 1")  # The file cannot grow.
    for answer in (
        app.teacher.post("/taps", json={"taps": taps}),
        app.teacher.post("/restore", files={"file": ("b.backup", backup)}),
    ):
        assert (answer.status_code, "disk is full" in answer.text) == (500, True)
    assert contents(app) == before
    with app.db.write() as connection:
        connection.execute("PRAGMA max_page_count = 100000")
    assert observed.send(taps) == {}
    assert observed.card("Group 1")["taps"] == 408
