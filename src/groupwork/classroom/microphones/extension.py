"""How microphones plug in to the app. What their talk means is worked out in `classroom/table_talk.py`."""

from fastapi import APIRouter

from groupwork.classroom.extension import Extension
from groupwork.classroom.microphones import export, recording_routes, service, table_routes, teacher_routes
from groupwork.classroom.store.microphones import tidy

router = APIRouter(lifespan=service.lifespan)
for routes in (table_routes, teacher_routes, recording_routes):
    router.include_router(routes.router)

MICROPHONES = Extension(router, tabs={"Microphones": "microphones"}, events=export.lesson_events, refit=tidy)
