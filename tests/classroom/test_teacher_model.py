import csv
import re

import pytest

from groupwork import assess

NAMES = [f"S{n}" for n in range(32)]
# Unlike the rubric, this teacher thinks well of a group that follows.
HERS = {"F": "Effective", "OT": "Working Independently"}


def visit_pair(lesson, number, code):
    pair = NAMES[2 * number : 2 * number + 2]
    lesson.visit(10, 110, 210, **dict.fromkeys(pair, code))
    lesson.visit(220 + 4 * number, **{pair[0]: "C"})


@pytest.fixture
def rated(app):
    """Sixteen pairs that she has rated, the last four after seeing the app's rating."""
    lesson, codes = app.start(NAMES, size=2), list(HERS) * 8
    for number, code in enumerate(codes):
        visit_pair(lesson, number, code)
    for number, code in enumerate(codes, 1):
        if number == 13:
            assert lesson.card("Group 15")["app_rating"] == "Progressing"
        lesson.post("rating", f"Group {number}", quality=HERS[code])
    return lesson


def test_her_ratings_refit_the_model_and_only_blind_ones_test_it(app, rated):
    rated.post("rating", "Group 1", quality="Satisfactory")
    assert "times in 12," in app.teacher.get("/agreement").text
    [fit] = app.room.teacher_models.refit()
    assert (fit.ratings, fit.groups, fit.commonest, fit.within(1)) == (16, 12, 6, 12)
    assert [level for level, _ in fit.tests].count(4) == 6
    assert rated.card("Group 15")["app_rating"] == "Effective"
    assert "16 ratings of your own" in rated.board()["basis"]
    assert "16 ratings of your own" in rated.page("report")
    app.start(NAMES, class_id=rated.lesson.class_id, layer="behaviour")
    progress = app.teacher.get(f"/classes/{rated.lesson.class_id}/progress").text
    assert "Bridges: Ratings come from a model" in progress
    assert "Bridges (2): These codes have no weights" in progress
    simulated = app.teacher.post("/try").url.path
    assert "rubric's own rule" in app.teacher.get(simulated + ".json").json()["basis"]
    app.teacher.post(f"/classes/{rated.lesson.class_id}/delete")
    assert app.room.teacher_models.refit() == []


def test_an_export_carries_the_apps_ratings_and_model(app, rated, run, tmp_path):
    folder = rated.export(tmp_path / "out")
    on_board = {card["name"]: card["app_rating"] for card in rated.board()["groups"]}
    assert set(on_board.values()) == set(HERS.values())
    assert {task.group: task.quality for task in assess(folder).tasks} == on_board
    assert {
        task["group"]: task["quality"] for task in run("assess", folder, "--json").json["tasks"]
    } == on_board
    with (folder / "app-ratings.csv").open() as table:
        assert {row["group"]: row["app_rating"] for row in csv.DictReader(table)} == on_board
    unnamed = rated.export(tmp_path / "unnamed", "xlsx", pseudonymise="on")
    assert sorted(task.quality for task in assess(unnamed / "study.xlsx").tasks) == sorted(on_board.values())
    assert not re.search(rb"\bS1\d\b|Bridges", (unnamed / "app-model.safetensors").read_bytes())
    dropped = app.teacher.post(
        "/files/report", files=[("files", (f.name, f.read_bytes())) for f in folder.iterdir()]
    )
    assert "Ratings come from a model" in dropped.text


def test_a_failed_refit_after_a_deletion_leaves_no_model(app, rated, monkeypatch):
    assert app.room.teacher_models.refit()[0].model
    monkeypatch.setattr("groupwork.api.collaboration.experiment", lambda _: 1 / 0)
    app.teacher.post(f"/students/{rated.students['S0']}/delete").raise_for_status()
    assert app.room.teacher_models.model(rated.lesson) is None
    assert "could not learn" in app.teacher.get("/agreement").text
    assert "rubric&#39;s own rule" in rated.page("report")


def test_ratings_on_the_first_visit_are_not_learned_from_and_break_no_page(app):
    lesson = app.start(NAMES[:20], size=2)
    lesson.visit(590, **dict.fromkeys(NAMES[:20], "C"))
    for number, quality in enumerate(list(HERS.values()) * 5, 1):
        lesson.post("rating", f"Group {number}", quality=quality)
    assert "cannot learn from 10 ratings" in app.teacher.get("/agreement").raise_for_status().text
    visit_pair(lesson, 0, "F")
    lesson.post("rating", "Group 1", quality="Progressing")
    assert len(lesson.report_table()) == 10
    assert "rubric's own rule" in lesson.board()["basis"]


def test_a_model_that_does_not_beat_its_controls_is_not_used(app):
    lesson = app.start(NAMES[:16], size=2)
    for number, (code, quality) in enumerate(
        zip(["F", "F", "OT", "OT"] * 2, list(HERS.values()) * 4, strict=True)
    ):
        visit_pair(lesson, number, code)
        lesson.post("rating", f"Group {number + 1}", quality=quality)
    assert "but does not use it" in app.teacher.get("/agreement").text
    assert "rubric's own rule" in lesson.board()["basis"]
    assert lesson.card("Group 1")["app_rating"] == "Progressing"
