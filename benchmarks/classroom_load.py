"""What the classroom app's benchmarks share: a class, the real server, and watching the board."""

import json
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from groupwork.classroom.room import DATABASE
from groupwork.classroom.store import activities, lessons, links, roster
from groupwork.classroom.store.database import Database, new_id
from groupwork.classroom.store.rubrics import store_rubric
from groupwork.data.rubric import builtin_rubric

RUBRIC = builtin_rubric()
ROLES = RUBRIC.layers["role"]
CODES = list(ROLES.codes)
# Notes when each card's count of taps changes, as the next frame is drawn.
WATCH_CARDS = """() => {
  window.shown = [];
  new MutationObserver((changes) => {
    const counts = changes
      .filter((change) => change.oldValue !== change.target.dataset.taps)
      .map(({ target }) => [target.querySelector(".name").textContent, Number(target.dataset.taps)]);
    requestAnimationFrame(() => shown.push(...counts.map((count) => [...count, Date.now() / 1000])));
  }).observe(document.body, { subtree: true, attributeFilter: ["data-taps"], attributeOldValue: true });
}"""


@contextmanager
def new_room():
    with TemporaryDirectory() as folder, closing(Database(Path(folder) / DATABASE)) as db:
        yield db


def new_class(db, groups):
    return roster.create_class(db, "Class", [(f"Student {n}", None) for n in range(4 * groups)])


def new_lesson(db, class_id, ago_s):
    with db.read() as connection:
        seating = {s: f"Group {n // 4 + 1}" for n, s in enumerate(roster.students_of(connection, class_id))}
    rubric_id, at = store_rubric(db, RUBRIC), time.time() - ago_s
    activity_id = activities.start_lesson(
        db, class_id, f"Lesson {at}", seating, rubric_id, "role", started_at=at
    )
    return lessons.load_lesson(db, activity_id)


@contextmanager
def serving(db):
    command = [sys.executable, "-c", "from groupwork.cli import main; main()", "serve", db.path.parent]
    with subprocess.Popen(
        [*command, "--port", "0", "--no-open"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server, next(line.strip() for line in server.stdout if "/link/" in line)
        finally:
            server.kill()


def observer_path(db, lesson, group):
    token = links.issue(db, links.OBSERVER, 3600, activity_id=lesson.id, group_id=group.id)
    return links.link_path(links.OBSERVER, token)


def new_tap(group, rng):
    student, code = group.members[rng.integers(4)].id, CODES[rng.integers(len(CODES))]
    return {"id": new_id(), "group": group.id, "student": student, "code": code, "at": time.time()}


def ask(connection, path, taps=None):
    body = taps and json.dumps({"taps": taps})
    connection.request("POST" if taps else "GET", path, body, {"content-type": "application/json"})
    response = connection.getresponse()
    answer = json.loads(response.read())
    assert response.status == 200, answer
    assert not answer.get("refused"), answer
