"""A lesson's report: the study report, with what only the app knows of the lesson."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from groupwork.api.assessment import assess
from groupwork.classroom.after.cards import is_blank, lesson_cards
from groupwork.classroom.extension import Extension
from groupwork.classroom.live.talk_view import HEADINGS, TALK_CAUTION, talk_view
from groupwork.classroom.observations import observe_lesson
from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Lesson
from groupwork.classroom.store.teacher_input import mark_seen
from groupwork.classroom.studies import lesson_study
from groupwork.classroom.teacher_model import TeacherModels
from groupwork.collaboration.report.lesson import LessonDetails, SeatChange
from groupwork.collaboration.report.section import ReportSection
from groupwork.data.errors import InputError
from groupwork.reports.page import render


def lesson_report(
    db: Database, teacher_models: TeacherModels, lesson: Lesson, extensions: Sequence[Extension]
) -> str:
    """The report as one self-contained page."""
    study = lesson_study(db, [lesson], extensions)
    groups = observe_lesson(db, lesson)
    talk = [(o, talk_view(o.talk, time.time(), everything=True)) for o in groups if o.talk]
    about_talk = {"lesson": lesson, "tables": talk, "caution": TALK_CAUTION, "headings": HEADINGS}
    if study is None and talk:
        return render("classroom/templates/talk_report_page.html", **about_talk)
    if study is None:
        raise InputError("Nothing has been observed yet. Tap a few roles on the Observe page first.")
    tapped = lesson.layer in study.layers
    spared = {
        (observed.group.name, student.name)
        for observed in groups
        for student in observed.students
        if student.exempt or student.id in observed.group.dismissed_ids
    }
    assessment = assess(study, teacher_models.model(lesson) if tapped else None, exempt=spared)
    if talk:
        section = ReportSection("talk", "Talk", render("classroom/templates/talk_report.html", **about_talk))
        assessment = replace(assessment, further_sections=lambda: [section])
    rated = {task.group for task in assessment.tasks if task.quality}
    mark_seen(db, [group for group in lesson.groups.values() if group.name in rated])
    cards, started = lesson_cards(db, lesson).values(), datetime.fromtimestamp(lesson.started_at)
    details = LessonDetails(
        title=f"{lesson.class_name}: {lesson.name}",
        date=f"{started.day} {started:%B %Y, %H:%M}",
        basis=teacher_models.basis(lesson) if tapped else "Nothing was tapped, so the app rates no group.",
        teacher_ratings={observed.group.name: observed.group.own_rating for observed in groups},
        seat_changes={
            observed.group.name: [
                SeatChange(move.student.name, move.at_s, str(move)) for move in observed.moves
            ]
            for observed in groups
        },
        without_cards=[card.student for card in cards if is_blank(card)],
    )
    return assessment.html([card for card in cards if not is_blank(card)], details)
