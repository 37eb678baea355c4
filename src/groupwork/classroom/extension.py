"""What a further part of the app, such as phones or transcripts, can plug in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Lesson


@dataclass(frozen=True)
class Note:
    """A line on a group's card. One that names a student is `personal`, and is kept off a projector."""

    text: str
    personal: bool = False
    alert: bool = False


@dataclass(frozen=True)
class Extension:
    """A further part of the app. Every attribute is optional; tables come from `store/migrations/`.

    Attributes:
        router: Its routes. They are the teacher's, except those under `/link/KIND/{token}/`.
        tabs: Further pages of an activity, from the title to the path after `/activities/ID/`.
        notes: The board's lines for a lesson at a moment, by group id. It runs at every update.
        events: A lesson's further events for reports and exports, with the columns `group_id`,
            `student_id`, `layer`, `code`, `start_s` and `end_s`, and any other of a study's.
        report: The HTML report on dropped files, given whether to pseudonymise and the speakers to leave
            out; None if they are not its kind.
        accepts: What it adds to the list of files that can be dropped.
        refit: Renews what it has learned. It runs in the background at the start and after a deletion.
        refusal: Its own answer to a refused request, given the message; None for the app's usual one.
    """

    router: APIRouter = field(default_factory=APIRouter)
    tabs: Mapping[str, str] = field(default_factory=dict)
    notes: Callable[[Database, Lesson, float], Mapping[str, Sequence[Note]]] | None = None
    events: Callable[[Database, Lesson], pl.DataFrame] | None = None
    report: Callable[[Sequence[Path], bool, Sequence[str]], str | None] | None = None
    accepts: str | None = None
    refit: Callable[[Database], None] | None = None
    refusal: Callable[[Request, str], Response | None] | None = None
