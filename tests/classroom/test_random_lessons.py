"""A stateful property test: random, untidy lessons, in which no page may fail and all pages must agree.

GROUPWORK_LESSONS=50 plays more of them.
"""

import csv
import os
import random
import re
import time
from collections import Counter, defaultdict
from html import unescape
from itertools import count

import pytest

from groupwork import assess

STEPS, HOLD_S = 70, 90
CODES = ["GG", "C", "C", "F", "OT", "LS"]


class Player:
    """A teacher and two observers. The clock stands still but for their waiting, in whole seconds."""

    def __init__(self, app, seed, folder, monkeypatch):
        self.app, self.random, self.now = app, random.Random(seed), float(int(time.time()))
        monkeypatch.setattr(time, "time", lambda: self.now)
        self.folders = (folder / f"export-{number}" for number in count())
        self.lesson = app.start(size=3, ago_s=0)
        self.links = {group: [self.lesson.link(group) for _ in range(2)] for group in self.lesson.groups}
        self.outbox, self.taps, self.backups = [], [], []

    def post(self, path, **fields):
        """A change may be refused with a reason, but may not fail."""
        response = self.app.teacher.post(path if path[0] == "/" else f"{self.lesson.path}/{path}", **fields)
        assert response.status_code in (200, 204, 400, 404), (path, response.text)

    def some(self, choices):
        return self.random.choice(list(choices))

    def step(self):
        self.now += self.random.randint(1, 40)
        actions = {self.visit: 16, self.reconnect: 2, self.move: 4, self.correct: 2, self.rate: 2}
        actions |= dict.fromkeys(
            [self.sheet, self.end_or_carry_on, self.back_up, self.restore, self.reply], 1
        )
        actions |= {self.delete: 0.5, self.change_student: 0.7}
        self.random.choices(list(actions), list(actions.values()))[0]()
        self.lesson.board()

    def visit(self):
        """An observer who is offline still sees the first seating, and sends later."""
        group = self.some(self.lesson.groups)
        link, offline = self.some([None, None, *self.links[group]]), self.random.random() < 0.3
        shown = self.lesson.lesson.groups[self.lesson.groups[group]]
        codes, spellings = self.random.sample(CODES, 2), self.lesson.lesson.scheme.spellings()
        taps = [
            {"id": f"t{len(self.taps) + n}", "group": shown.id, "student": student.id, "at": self.now}
            | {"code": spellings[self.some(codes).lower()]}
            for n, student in enumerate(shown.members if offline else shown.present)
            if self.random.random() < 0.9
        ]
        self.taps += taps
        if offline:
            self.outbox.append((taps, link))
        else:
            self.lesson.send(taps, link)

    def reconnect(self):
        self.random.shuffle(self.outbox)
        while self.outbox:
            self.lesson.send(*self.outbox.pop())

    def move(self):
        group_id = self.some(["", *self.lesson.groups.values()])
        self.post(f"seats/{self.some(self.lesson.students.values())}", data={"group": group_id})

    def correct(self):
        if self.taps:
            self.post(f"taps/{self.some(self.taps)['id']}", data={"code": self.some(["", "Follower"])})

    def rate(self):
        quality = self.some(["", *self.lesson.lesson.rubric.quality])
        self.post(f"groups/{self.some(self.lesson.groups.values())}/rating", data={"quality": quality})

    def reply(self):
        card = self.some(self.lesson.board()["groups"])
        if (tip := card["tip"]) and tip["open"]:
            fields = {"student": tip["student"] or "", "words": tip["words"], "accepted": self.some([0, 1])}
            self.post(f"groups/{card['id']}/advice", data=fields)

    def sheet(self):
        """Only whole minutes that a student spent in the group are filled in, as they would be on paper."""
        lesson = self.lesson.lesson
        group = self.some(lesson.groups.values())
        minutes = range(1, max(2, int(lesson.until() - lesson.started_at) // 60))
        rows = [["Group", "Student", *map(str, minutes)]]
        for student in group.members:
            ends = [lesson.started_at + 60 * minute for minute in minutes]
            there = [
                any(a <= end - 60 and end <= min(b, self.now) for a, b in group.stays[student.id])
                for end in ends
            ]
            rows.append([group.name, student.name, *(self.some([*CODES, "", ""]) * was for was in there)])
        self.post("sheet", files={"file": ("sheet.csv", "\n".join(map(",".join, rows)))})

    def end_or_carry_on(self):
        self.post(self.some(["reopen", "reopen", "extend"]) if self.lesson.lesson.over() else "end")

    def back_up(self):
        self.backups.append(self.app.teacher.get("/backup").content)

    def restore(self):
        if self.backups:
            self.post("/restore", files={"file": self.some(self.backups)})

    def delete(self):
        self.post(f"/students/{self.some(self.lesson.students.values())}/delete")

    def change_student(self):
        setting = {self.some(["exempt", "unrecorded"]): self.some(["on", "off"])}
        self.post(f"/students/{self.some(self.lesson.students.values())}", data=setting)

    def seconds_seen(self):
        """Seconds by (group, student, code), counted one at a time from the stored rows alone."""
        db, lesson = self.app.db, self.lesson.lesson
        seats, taps = (db.rows(f"SELECT * FROM {table} ORDER BY at, id") for table in ("seats", "taps"))
        counted, votes = [], defaultdict(dict)
        for tap in (tap for tap in taps if tap["code"]):
            own = [seat for seat in seats if seat["student_id"] == tap["student_id"]]
            if [seat["group_id"] for seat in own if seat["at"] <= tap["at"]][-1] == tap["group_id"]:
                counted.append(
                    (tap, min((seat["at"] for seat in own if seat["at"] > tap["at"]), default=1e12))
                )
        for tap, moved_at in counted:
            end_at = min(tap["at"] + (tap["lasts_s"] or HOLD_S), moved_at, lesson.ended_at or self.now)
            for second in range(int(tap["at"]), int(end_at)):
                votes[tap["student_id"], second][tap["observer"]] = tap["group_id"], tap["code"]
        seconds = Counter()
        for (student_id, _), by_observer in votes.items():
            assert len({group_id for group_id, _ in by_observer.values()}) == 1, "In two groups at once"
            for group_id, code in by_observer.values():
                seconds[lesson.groups[group_id].name, lesson.students[student_id].name, code] += 1 / len(
                    by_observer
                )
        return seconds

    def check(self):
        self.now += HOLD_S + 40  # The board holds a rating back until a change has lasted.
        lesson, teacher, expected = self.lesson, self.app.teacher, self.seconds_seen()
        cards = lesson.board()["groups"]
        shown = {card["name"]: card["own_rating"] or card["app_rating"] for card in cards}
        for path in ("observe", "groups", "afterwards", "cards", "sheet", "observers", "phones"):
            lesson.page(path)
        teacher.get("/agreement").raise_for_status()

        progress = teacher.get(f"/classes/{lesson.lesson.class_id}/progress").raise_for_status().text
        assert {
            g: r or None for g, r in re.findall(r"<li>(Group \d): (?:<b>(.*?)</b>|not rated)", progress)
        } == shown
        for student in lesson.lesson.students.values():
            if total := sum(seconds for (_, name, _), seconds in expected.items() if name == student.name):
                minutes = re.search(rf">{student.name}\b.*?\((\d+) min seen", progress, re.S)[1]
                assert abs(int(minutes) - max(1, total / 60)) < 0.51
        for group, rating in shown.items():
            lesson.page("taps", group)
            assert f"<h1>{group}: {rating or 'no rating yet'}</h1>" in unescape(lesson.page(group=group))
        if not expected:
            return

        assert dict(lesson.report_table()) == {
            card["name"]: f"{card['own_rating']} (yours)"
            if card["own_rating"]
            else card["app_rating"] or "not rated"
            for card in cards
        }
        folder = lesson.export(next(self.folders))
        tasks, by_app = assess(folder).tasks, {c["name"]: c["app_rating"] for c in cards if c["app_rating"]}
        assert {task.group: task.quality for task in tasks if task.quality} == by_app
        with (folder / "app-ratings.csv").open() as table:
            assert {
                row["group"]: row["app_rating"] for row in csv.DictReader(table) if row["app_rating"]
            } == by_app
        exported = {
            (task.group, student, code): steps * 60
            for task in tasks
            for student, own in zip(
                task.timeline.students, task.timeline.tracks["role"].cells.sum(1), strict=True
            )
            for code, steps in zip(lesson.lesson.scheme.codes, own, strict=True)
            if steps
        }
        assert exported == pytest.approx(dict(expected))


@pytest.mark.parametrize("seed", range(int(os.environ.get("GROUPWORK_LESSONS", 2))))
def test_no_page_fails_and_all_pages_agree(app, seed, tmp_path, monkeypatch):
    player = Player(app, seed, tmp_path, monkeypatch)
    for step in range(1, STEPS + 1):
        player.step()
        if step % (STEPS // 2) == 0:
            player.check()
