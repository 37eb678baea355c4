"""Reports on files that the teacher drops into the app."""

import re
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Form, UploadFile
from starlette.responses import Response

from groupwork.api.assessment import APP_MODEL, assess
from groupwork.classroom.after.export import APP_RATINGS
from groupwork.classroom.after.page_wording import in_page_words
from groupwork.classroom.room import Room
from groupwork.classroom.routes.dependencies import TheRoom
from groupwork.classroom.routes.pages import download, go_to, report_page
from groupwork.classroom.routes.uploads import MAX_DROP_BYTES, saved, unzipped
from groupwork.classroom.store.rubrics import all_rubrics
from groupwork.collaboration.methods import METHODS
from groupwork.data.errors import InputError
from groupwork.data.selection import Selection
from groupwork.formats.study.source import read_study

router = APIRouter(prefix="/files")


@dataclass(frozen=True)
class Choices:
    """The controls beside the dropped files."""

    rubric: str
    pseudonymise: bool
    leave_out: list[str]
    selection: Selection


@dataclass(frozen=True)
class Reports:
    """The title and HTML of the report on each study that was dropped."""

    parts: list[tuple[str, str]]


@router.post("/report", max_body_size=MAX_DROP_BYTES)
def report_on_files(
    room: TheRoom,
    files: list[UploadFile],
    rubric: Annotated[str, Form()] = "",
    pseudonymise: Annotated[bool, Form()] = False,
    leave_out: Annotated[str, Form()] = "",
    coder: Annotated[str, Form()] = "",
    modality: Annotated[str, Form()] = "",
) -> Response:
    speakers = [name.strip() for name in re.split("[,;]", leave_out) if name.strip()]
    selection = Selection(coder=coder.strip() or None, modality=modality.strip() or None)
    choices = Choices(rubric, pseudonymise, speakers, selection)
    try:
        reports = Reports([_report(room, study, choices) for study in unzipped(files)])
    except InputError as error:
        raise InputError(*map(in_page_words, error.faults)) from None
    return go_to(f"/files/reports/{room.short_term.put(reports)}")


def _report(room: Room, files: list[UploadFile], choices: Choices) -> tuple[str, str]:
    with saved(room.scratch, files) as paths:
        for extension in room.extensions:
            if extension.report and (
                html := extension.report(paths, choices.pseudonymise, choices.leave_out)
            ):
                return "Talk", in_page_words(html)
        # An export of the app's brings its model, and its ratings follow from that.
        model = next((METHODS.load(path) for path in paths if path.name == APP_MODEL), None)
        paths = [path for path in paths if path.name not in (APP_MODEL, APP_RATINGS)]
        study = read_study(paths, fallback=all_rubrics(room.db).get(choices.rubric))
    rated = assess(study, model, choices.selection, pseudonymise=choices.pseudonymise)
    return study.rubric.name, in_page_words(rated.html())


@router.get("/reports/{key}")
def show_report(room: TheRoom, key: str, part: int = 1, save: bool = False) -> Response:
    reports, here = room.short_term.get(key, Reports), f"/files/reports/{key}"
    if not (reports and 1 <= part <= len(reports.parts)):
        raise InputError("A report on dropped files is kept for an hour at most. Drop them in again.")
    _, html = reports.parts[part - 1]
    if save:
        return download(html, f"report-{part}.html" if len(reports.parts) > 1 else "report.html")
    links = {"Back to Files": "/files", "Save this report": f"{here}?part={part}&save=true"}
    for other, (title, _) in enumerate(reports.parts, 1):
        if other != part:
            links[f"Report {other} of {len(reports.parts)}: {title}"] = f"{here}?part={other}"
    return report_page(html, links)
