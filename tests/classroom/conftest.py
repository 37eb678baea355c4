import html
import io
import re
import threading
import time
import zipfile
from contextlib import ExitStack, contextmanager
from uuid import uuid4

import httpx2
import pytest
from playwright.sync_api import expect

from groupwork.classroom.observations import observe_lesson
from groupwork.classroom.server import Server
from groupwork.classroom.store import activities, lessons, roster, rubrics
from groupwork.data.rubric import builtin_rubric
from groupwork.data.words import normalise_name

NAMES = ["Amara", "Benedict", "Chiara", "Devendra", "Elif", "Finnian", "Graça", "Hugo"]
# A wait ends as soon as it is met, so a long limit costs nothing.
expect.set_options(timeout=60_000)


class App:
    """A real server on loopback, with the signed-in `teacher` and a `stranger` as HTTP clients."""

    def __init__(self, server, teacher, stranger):
        self.server, self.teacher, self.stranger = server, teacher, stranger
        self.origin, self.room, self.db = server.origin, server.room, server.room.db

    def lesson(self, activity_id):
        return Running(self, activity_id)

    def read_list(self, names="", file=None, **fields):
        """The page that shows what was read from pasted names, or from a (file name, content)."""
        return self.teacher.post(
            "/class-lists", data={"names": names, **fields}, files=file and {"file": file}
        )

    def add_list(self, names="", file=None, **fields):
        """Read a class list and save it as it was read. Returns the page that follows."""
        shown = self.read_list(names, file, **fields).raise_for_status()
        typed = {k: html.unescape(v) for k, v in re.findall(r'name="(\w+-\d+)" value="(.*?)"', shown.text)}
        ticked = dict.fromkeys(re.findall(r'name="(keep-\d+)"[^>]* checked>', shown.text), "on")
        return self.teacher.post(shown.url.path, data=typed | ticked)

    def start(self, names=NAMES, size=4, ago_s=600, rubric=None, class_id=None, **settings):
        """A lesson that began some time ago, with the names in groups of `size`."""
        class_id = class_id or roster.create_class(self.db, "7B", [(name, None) for name in names])
        ids = {
            row["name"]: row["id"]
            for row in self.db.rows("SELECT * FROM students WHERE class_id = ?", class_id)
        }
        seating = {ids[name]: f"Group {i // size + 1}" for i, name in enumerate(names)}
        rubric = rubric or builtin_rubric()
        settings = {"layer": next(iter(rubric.layers)), "started_at": time.time() - ago_s} | settings
        rubric_id = rubrics.store_rubric(self.db, rubric)
        return Running(
            self, activities.start_lesson(self.db, class_id, "Bridges", seating, rubric_id, **settings)
        )


class Running:
    """A lesson, driven by names and short codes."""

    def __init__(self, app, activity_id):
        self.app, self.id, self.path = app, activity_id, f"/activities/{activity_id}"
        self.students = {student.name: student.id for student in self.lesson.students.values()}
        self.groups = {group.name: group.id for group in self.lesson.groups.values()}

    @property
    def lesson(self):
        return lessons.load_lesson(self.app.db, self.id)

    def taps(self, at_s, **codes):
        lesson = self.lesson
        return [
            {
                "id": uuid4().hex,
                "group": lesson.seats[self.students[name]],
                "student": self.students[name],
                "code": lesson.scheme.spellings()[normalise_name(code)],
                "at": lesson.started_at + at_s,
            }
            for name, code in codes.items()
        ]

    def send(self, taps, link=None):
        client = self.app.stranger if link else self.app.teacher
        return client.post(f"{link or '/'}taps", json={"taps": taps}).raise_for_status().json()["refused"]

    def visit(self, *times_s, **codes):
        taps = [tap for at_s in times_s for tap in self.taps(at_s, **codes)]
        assert self.send(taps) == {}
        return taps

    def post(self, path, group=None, **fields):
        where = f"/groups/{self.groups[group]}" if group else ""
        response = self.app.teacher.post(f"{self.path}{where}/{path}", data=fields)
        assert response.is_success, response.text
        return response

    def move(self, name, group=None, at_s=None):
        """Move a student, or with no group mark them absent; `at_s` dates the move back."""
        fields = {"group": self.groups[group]} if group else {}
        self.app.teacher.post(f"{self.path}/seats/{self.students[name]}", data=fields).raise_for_status()
        if at_s is not None:
            at = self.lesson.started_at + at_s
            self.app.db.run("UPDATE seats SET at = ? WHERE rowid = (SELECT max(rowid) FROM seats)", at)

    def set_student(self, name, /, **fields):
        self.app.teacher.post(f"/students/{self.students[name]}", data=fields).raise_for_status()

    def observed(self, group):
        return next(o for o in observe_lesson(self.app.db, self.lesson) if o.group.name == group)

    def export(self, folder, to="study", **query):
        """Unzip the class's export into a folder."""
        response = self.app.teacher.get(f"/classes/{self.lesson.class_id}/export", params={"to": to, **query})
        zipfile.ZipFile(io.BytesIO(response.raise_for_status().content)).extractall(folder)
        return folder

    def add_sheet(self, content, name="sheet.csv"):
        return self.app.teacher.post(f"{self.path}/sheet", files={"file": (name, content)})

    def report_table(self):
        """The report's first table, as (group, rating) in its order."""
        rows = re.findall(r'<a href="#g\d+">(.*?)</a></th>\s*<td>(.*?)</td>', self.page("report"), re.S)
        return [(group, re.sub(r"<b.*?</b>", "", rating).strip()) for group, rating in rows]

    def page(self, path="", group=None):
        """The text of one of the activity's pages, or of a group's."""
        parts = [self.path, f"groups/{self.groups[group]}" if group else "", path]
        return self.app.teacher.get("/".join(filter(None, parts))).raise_for_status().text

    def link(self, group):
        return re.findall(r"/link/observer/[\w-]+/", self.post_links(group).text)[-1]

    def post_links(self, group):
        return self.app.teacher.post(f"{self.path}/observers", data={"group": self.groups[group]})

    def board(self, **query):
        while True:
            view = self.app.teacher.get(f"{self.path}/board.json", params=query).raise_for_status().json()
            if view["version"] >= 0:
                return view

    def card(self, group, **query):
        return next(card for card in self.board(**query)["groups"] if card["name"] == group)


@contextmanager
def running(folder, verify=False, **settings):
    server = Server(folder, **settings)
    thread = threading.Thread(target=server.run)
    thread.start()
    options = {"base_url": server.origin, "trust_env": False, "timeout": 60, "verify": verify}
    try:
        with httpx2.Client(follow_redirects=True, **options) as teacher, httpx2.Client(**options) as stranger:
            teacher.get(server.sign_in_link).raise_for_status()
            yield App(server, teacher, stranger)
    finally:
        server.stop()
        thread.join()


@pytest.fixture
def run_app():
    """For a server that stops within the test: with run_app(folder) as app."""
    return running


@pytest.fixture
def serve():
    """Starts further servers: serve(folder, lan=True)."""
    with ExitStack() as stack:
        yield lambda *arguments, **settings: stack.enter_context(running(*arguments, **settings))


@pytest.fixture
def app(serve, tmp_path):
    return serve(tmp_path / "room")


@pytest.fixture
def lesson(app):
    """Two groups of four, ten minutes in, with nothing observed."""
    return app.start()


@pytest.fixture
def observed(lesson):
    """Group 1 works well and Group 2 badly."""
    lesson.visit(10, 200, Amara="GG", Benedict="C", Chiara="C", Devendra="C")
    lesson.visit(100, 300, Elif="OT", Finnian="OT", Graça="F", Hugo="OT")
    return lesson
