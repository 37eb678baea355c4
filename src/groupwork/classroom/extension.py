"""What a further part of the app, such as phones or transcripts, can plug in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from fastapi import APIRouter

from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Lesson

if TYPE_CHECKING:
    from groupwork.classroom.room import Room


@dataclass(frozen=True)
class Note:
    """A line on a group's card. One that names a student is `personal`, and is kept off a projector."""

    text: str
    personal: bool = False
    alert: bool = False


@dataclass(frozen=True)
class Extension:
    """Every part is optional. Tables come from a further script in `migrations/`.

    `router`: its routes are the teacher's, except those under `/link/KIND/{token}/`.
    `tabs`: further pages of an activity, from the title to the path after `/activities/ID/`.
    `notes`: the board's lines for a lesson at a moment, by group id. It runs at every update.
    `events`: a lesson's further events for reports and exports, with the columns `group_id`,
    `student_id`, `layer`, `code`, `start_s` and `end_s`, and any other of a study's.
    `report`: the HTML report on dropped files, pseudonymised if asked, or None if they are not its kind.
    `accepts`: what it adds to the list of files that can be dropped.
    """

    router: APIRouter = field(default_factory=APIRouter)
    tabs: Mapping[str, str] = field(default_factory=dict)
    notes: Callable[["Room", Lesson, float], Mapping[str, Sequence[Note]]] | None = None
    events: Callable[[Database, Lesson], pl.DataFrame] | None = None
    report: Callable[[Sequence[Path], bool], str | None] | None = None
    accepts: str | None = None
