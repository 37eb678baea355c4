"""A class's lessons as the files of a study, with the app's ratings and the model behind them."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from groupwork.api.assessment import APP_MODEL, assess
from groupwork.classroom.extension import Extension
from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Lesson
from groupwork.classroom.store.teacher_input import mark_seen
from groupwork.classroom.studies import lesson_study
from groupwork.classroom.teacher_model import TeacherModels
from groupwork.collaboration.models.rater import Rater
from groupwork.data.errors import InputError
from groupwork.data.study import Study
from groupwork.formats.output import table_bytes
from groupwork.formats.study.source import read_study
from groupwork.formats.study.writer import Files, elan_files, table_files, workbook_files
from groupwork.learning.model_file import model_bytes

APP_RATINGS = "app-ratings.csv"
WRITERS = {"study": table_files, "eaf": elan_files, "xlsx": workbook_files}


def export_files(
    db: Database,
    teacher_models: TeacherModels,
    lessons: Sequence[Lesson],
    extensions: Sequence[Extension],
    to: str,
    pseudonymise: bool,
) -> Files:
    """The files by their paths, in the format `to`. `assess` on them gives the ratings that the app shows.

    A study has one rubric and one model, so lessons that differ in either get folders of their own.
    """
    alike: dict[tuple[str, str | None], list[Lesson]] = {}
    for lesson in lessons:
        own_model = lesson.layer if teacher_models.model(lesson) else None
        alike.setdefault((lesson.rubric_id, own_model), []).append(lesson)
    folders: list[Files] = []
    for part in alike.values():
        if pseudonymise:  # The dates go, so the activities' numbers have to keep their order.
            part = [replace(lesson, name=f"Task {number}") for number, lesson in enumerate(part, 1)]
        if (study := lesson_study(db, part, extensions)) is None:
            continue
        model = teacher_models.model(part[0]) if part[0].layer in study.layers else None
        ratings = _app_ratings(study, model)
        rated = set(ratings.drop_nulls("app_rating").select("group", "task").rows())
        mark_seen(
            db, [g for lesson in part for g in lesson.groups.values() if (g.name, lesson.name) in rated]
        )
        if pseudonymise:
            study = read_study(study, pseudonymise=True)
            ratings = _app_ratings(study, model)
        files = WRITERS[to](study) | {APP_RATINGS: table_bytes(ratings, ".csv")}
        folders.append(files | {APP_MODEL: model_bytes(model)} if model else files)
    if not folders:
        raise InputError("Nothing has been observed yet, so there is nothing to export.")
    if len(folders) == 1:
        return folders[0]
    return {f"rubric-{n}/{name}": data for n, files in enumerate(folders, 1) for name, data in files.items()}


def _app_ratings(study: Study, model: Rater | None) -> pl.DataFrame:
    table = assess(study, model).table()
    return table.select("group", "task", pl.col("quality").alias("app_rating"), "score", "basis")
