"""Files in and out: dropped studies, rubrics, exports, backups."""

from datetime import date
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, UploadFile
from starlette.responses import Response

from groupwork.api.assessment import APP_MODEL, assess
from groupwork.api.collaboration import load_model
from groupwork.classroom.after.export import APP_RATINGS, export_files
from groupwork.classroom.routes.dependencies import TheRoom
from groupwork.classroom.routes.pages import download, go_to, page, report_page, zipped
from groupwork.classroom.routes.uploads import MAX_DROP_BYTES, saved, unzipped
from groupwork.classroom.store.backup import back_up, restore
from groupwork.classroom.store.lessons import class_lessons
from groupwork.classroom.store.rubrics import all_rubrics, store_rubric
from groupwork.formats.output import file_name
from groupwork.formats.study.rubric_file import read_rubric
from groupwork.formats.study.source import read_study

router = APIRouter()
# A year of phones' readings can take gigabytes, and a backup passes through the disk, not the memory.
MAX_BACKUP_BYTES = 50_000_000_000
Ticked = Annotated[bool, Form()]


@router.get("/files")
def files_page(request: Request, room: TheRoom, restored: bool = False) -> Response:
    return page(
        request,
        "files.html",
        rubrics=all_rubrics(room.db),
        used={row[0] for row in room.db.rows("SELECT DISTINCT rubric_id FROM activities")},
        restored=room.last_restore if restored else None,
        folder=room.folder.resolve(),
        most_mb=MAX_DROP_BYTES // 10**6,
    )


@router.post("/files/report", max_body_size=MAX_DROP_BYTES)
def report_on_files(
    room: TheRoom, files: list[UploadFile], rubric: Annotated[str, Form()] = "", pseudonymise: Ticked = False
) -> Response:
    with saved(room.scratch, unzipped(files)) as paths:
        for extension in room.extensions:
            if extension.report and (html := extension.report(paths, pseudonymise)):
                return report_page(html)
        # An export of the app's brings its model, and its ratings follow from that.
        model = next((load_model(path) for path in paths if path.name == APP_MODEL), None)
        paths = [path for path in paths if path.name not in (APP_MODEL, APP_RATINGS)]
        study = read_study(paths, pseudonymise=pseudonymise, fallback=all_rubrics(room.db).get(rubric))
    return report_page(assess(study, model).html())


@router.post("/rubrics")
def add_rubric(room: TheRoom, file: UploadFile) -> Response:
    with saved(room.scratch, [file]) as [path]:
        store_rubric(room.db, read_rubric(path))
    return go_to("/files")


@router.post("/rubrics/{rubric_id}/delete")
def remove_rubric(room: TheRoom, rubric_id: str) -> Response:
    room.db.run(
        "DELETE FROM rubrics WHERE id = ? AND id NOT IN (SELECT rubric_id FROM activities)", rubric_id
    )
    return go_to("/files")


@router.get("/classes/{class_id}/export")
def export(
    room: TheRoom,
    class_id: str,
    to: Literal["study", "eaf", "xlsx"],
    activity: str = "",
    pseudonymise: bool = False,
) -> Response:
    """A zipped study of one activity or all of them, with a folder for each rubric if there are several."""
    about = room.db.get("classes", class_id)
    lessons = [lesson for lesson in class_lessons(room.db, class_id) if activity in ("", lesson.id)]
    room.teacher_models.refit()
    files = export_files(room.db, room.teacher_models, lessons, room.extensions, to, pseudonymise)
    return download(zipped(files), f"{'class' if pseudonymise else file_name(about['name'])}-{to}.zip")


@router.get("/backup")
def backup(room: TheRoom) -> Response:
    return download(back_up(room.db, room.scratch), f"groupwork-{date.today()}.backup")


@router.post("/restore", max_body_size=MAX_BACKUP_BYTES)
def restore_backup(room: TheRoom, file: UploadFile) -> Response:
    with saved(room.scratch, [file]) as [path]:
        room.last_restore = restore(room.db, path, path.name)
    return go_to("/files?restored=true")
