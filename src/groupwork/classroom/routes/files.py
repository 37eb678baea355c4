"""Files in and out: the Files page, exports and backups."""

from datetime import date
from typing import Literal

from fastapi import APIRouter, Request, UploadFile
from starlette.responses import Response

from groupwork.classroom.after.export import export_files
from groupwork.classroom.routes.dependencies import TheRoom
from groupwork.classroom.routes.pages import download, go_to, page, zipped
from groupwork.classroom.routes.uploads import MAX_DROP_BYTES, saved
from groupwork.classroom.store.backup import back_up, restore
from groupwork.classroom.store.lessons import class_lessons
from groupwork.classroom.store.rubrics import all_rubrics
from groupwork.formats.output import file_name

router = APIRouter()
# A year of phones' readings can take gigabytes, and a backup passes through the disk, not the memory.
MAX_BACKUP_BYTES = 50_000_000_000


@router.get("/files")
def files_page(request: Request, room: TheRoom, restored: bool = False, edited: str = "") -> Response:
    return page(
        request,
        "files.html",
        rubrics=all_rubrics(room.db),
        edited=edited,
        used={row[0] for row in room.db.rows("SELECT DISTINCT rubric_id FROM activities")},
        restored=room.last_restore if restored else None,
        folder=room.folder.resolve(),
        most_mb=MAX_DROP_BYTES // 10**6,
    )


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
