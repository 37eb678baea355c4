"""A classroom folder and a backup stored by release 071f38e (database 3), with the answers that it gave.

The lessons and the phones' readings in them are simulated.
"""

import gzip
import io
import json
import zipfile
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

STORED = Path(__file__).parents[1] / "released/classroom"
ANSWERS = json.loads((STORED / "answers.json").read_text())


def unpacked(name):
    return gzip.decompress((STORED / f"{name}.gz").read_bytes())


@pytest.mark.parametrize("source", ["folder", "backup"])
def test_what_the_release_stored_opens_whole_and_answers_as_it_did(serve, tmp_path, source):
    if source == "folder":
        (tmp_path / "classroom.sqlite3").write_bytes(unpacked("classroom.sqlite3"))
    app = serve(tmp_path)
    if source == "backup":
        app.teacher.post("/restore", files={"file": unpacked("groupwork.backup")}).raise_for_status()
    lessons = [app.lesson(activity_id) for activity_id in ANSWERS["boards"]]
    for lesson in lessons:
        ratings = {
            card["name"]: [card["own_rating"], card["app_rating"]] for card in lesson.board()["groups"]
        }
        assert ratings == ANSWERS["boards"][lesson.id]

    export = app.teacher.get(f"/classes/{ANSWERS['class']}/export", params={"to": "study"}).content
    events = pl.read_csv(zipfile.ZipFile(io.BytesIO(export)).read("events.csv"))
    assert_frame_equal(events, pl.read_csv(STORED / "events.csv"), check_row_order=False)

    bridges = lessons[0]
    assert "You tested the bridge twice." in bridges.page("report")
    assert ANSWERS["movement_score"] in bridges.page("phones")
    with zipfile.ZipFile(io.BytesIO(app.teacher.get(f"{bridges.path}/phones/readings").content)) as files:
        readings = pl.read_csv(files.read(next(n for n in files.namelist() if n.startswith("Amara"))))
    assert len(readings) == ANSWERS["readings"]["count"]
    assert readings["x", "y", "z"].mean().row(0) == pytest.approx(ANSWERS["readings"]["mean"], abs=1e-4)

    students = bridges.lesson.students.values()
    assert [(s.name, s.exempt, s.unrecorded) for s in students if s.exempt or s.unrecorded] == [
        ("Graça", True, False),
        ("Ines", False, True),
    ]
    assert "(2)" not in app.teacher.get("/files").text  # The stored rubric is still the built-in one.
