"""How phones plug in to the app."""

from fastapi import APIRouter

from groupwork.classroom.extension import Extension
from groupwork.classroom.phones import guided_recording, student_routes, summary, teacher_routes

router = APIRouter()
router.include_router(student_routes.router)
router.include_router(teacher_routes.router)

PHONES = Extension(
    router,
    tabs={"Phones": "phones"},
    notes=summary.board_notes,
    events=summary.lesson_events,
    refit=guided_recording.refit,
    refusal=student_routes.push_refusal,
)
