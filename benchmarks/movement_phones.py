"""Phones streaming into a real server on loopback, while observers tap and a board is watched.

    python benchmarks/movement_phones.py [forty] [four_hundred] [four_hundred_briefly]

Each phone replays real wrist recordings at 60 Hz and sends twice a second, as its page does.
"""

import asyncio
import json
import multiprocessing
import re
import sqlite3
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
from measure import SHARED, run_parts, show

from groupwork.api import movement
from groupwork.classroom.phones import consent, models, storage
from groupwork.classroom.room import DATABASE
from groupwork.classroom.server import Server, tune_process
from groupwork.classroom.store import activities, lessons, links, roster, rubrics
from groupwork.data.rubric import builtin_rubric
from groupwork.learning.model_file import model_bytes
from groupwork.movement.events.rule import MIN_WINDOWS
from groupwork.movement.windows import HOP_S, WINDOW_S

HZ, SEND_S, TAP_S, CHANGE_S = 60, 0.5, 2, 15
SAMPLES = SHARED / "data/movement/wisdm_watch/samples.parquet"


def serve(folder, phones, pipe):
    server = Server(folder)
    db, rubric = server.room.db, builtin_rubric()
    class_id = roster.create_class(db, "Load", [(f"Student {i}", None) for i in range(phones)])
    seats = {row["id"]: f"Group {i // 4}" for i, row in enumerate(db.rows("SELECT id FROM students"))}
    activity = activities.start_lesson(db, class_id, "Load", seats, rubrics.store_rubric(db, rubric), "role")
    lesson = lessons.load_lesson(db, activity)
    samples = pl.read_parquet(SAMPLES).filter(pl.col("subject").cast(pl.String) < "S1620")
    model, _ = movement.experiment(samples, any_orientation=True).train(folds=2, jobs=1)
    models.keep_model(db, class_id, model_bytes(model))
    consent.turn_on(db, lesson)
    tokens = [links.issue(db, storage.KIND, 3600, activity_id=activity, student_id=s) for s in seats]
    observers = [
        (
            links.issue(db, links.OBSERVER, 3600, activity_id=activity, group_id=g.id),
            g.id,
            [s.id for s in g.members],
        )
        for g in list(lesson.groups.values())[:10]
    ]
    cookie = f"{server.room.cookie}={links.issue(db, links.TEACHER, 3600)}"
    pipe.send((server.port, cookie, activity, lesson.started_at, tokens, observers))
    tune_process()
    server.run()


class Client:
    """One kept-alive connection. An HTTP library would take more of the machine than the server does."""

    def __init__(self, port, cookie=""):
        self.port, self.cookie, self.streams = port, cookie, None

    async def ask(self, path, body=None):
        self.streams = self.streams or await asyncio.open_connection("127.0.0.1", self.port)
        reader, writer = self.streams
        head = f"{'GET' if body is None else 'POST'} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        head += f"Cookie: {self.cookie}\r\nContent-Type: application/json\r\n"
        writer.write(f"{head}Content-Length: {len(body or '')}\r\n\r\n{body or ''}".encode())
        answer = await reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"content-length: (\d+)", answer)
        content = await reader.readexactly(int(length[1])) if length else b""
        if not answer.startswith(b"HTTP/1.1 20"):
            raise RuntimeError(f"{answer[:12]} {content}")
        return content


def movements_by_others():
    """Stretches of each recording of people that the model has not seen, as text at 60 Hz."""
    samples = pl.read_parquet(SAMPLES).filter(pl.col("subject").cast(pl.String) >= "S1630")
    grid = np.arange(CHANGE_S * HZ) / HZ + 20
    return [
        [
            f"{x:.3f},{y:.3f},{z:.3f}"
            for x, y, z in zip(*(np.interp(grid, r["t_s"], r[a]) for a in "xyz"), strict=True)
        ]
        for r in samples.partition_by("recording")
    ]


async def lesson_of(seconds, port, cookie, activity, tokens, observers):
    stretches, sent, shown = movements_by_others(), Counter(), defaultdict(list)
    clients = [Client(port) for _ in tokens]
    for client, token in zip(clients, tokens, strict=True):
        await client.ask(f"/link/phone/{token}/agree", "")
    begin, codes = time.time(), list(builtin_rubric().layers["role"].codes)

    async def phone(number):
        rng, start, done = np.random.default_rng(number), begin + SEND_S * number / len(tokens), 0
        order, shift = (
            rng.integers(len(stretches), size=seconds // CHANGE_S + 2),
            int(rng.integers(CHANGE_S * HZ)),
        )
        await asyncio.sleep(start + SEND_S - time.time())
        while done < seconds * HZ:
            now = time.time()
            due = min(int((now - start) * HZ), seconds * HZ, done + 3000)
            places = ((i, *divmod(i + shift, CHANGE_S * HZ)) for i in range(done, due))
            rows = ",".join(f"[{start + i / HZ:.3f},{stretches[order[k]][j]}]" for i, k, j in places)
            await clients[number].ask(f"/link/phone/{tokens[number]}/readings", f'{{"readings":[{rows}]}}')
            sent["readings"] += due - done
            done = due
            await asyncio.sleep(now + SEND_S - time.time())

    async def observer(number, token, group, students):
        client = Client(port)
        await asyncio.sleep(TAP_S * number / len(observers))
        for n in range(seconds // TAP_S):
            code = codes[n % 3]
            tap = {
                "id": f"{number}-{n}",
                "group": group,
                "student": students[n % 4],
                "code": code,
                "at": time.time(),
            }
            await client.ask(f"/link/observer/{token}/taps", json.dumps({"taps": [tap]}))
            sent["taps"] += 1
            await asyncio.sleep(TAP_S)

    async def board():
        client, version = Client(port, cookie), -1
        while True:
            view = json.loads(await client.ask(f"/activities/{activity}/board.json?after={version}"))
            version, now = view["version"], time.time()
            for card in view["groups"]:
                total = re.search(r"\((\d+) in all\)", " ".join(note["text"] for note in card["notes"]))
                shown[card["id"]] += [now] * (int(total[1]) - len(shown[card["id"]]) if total else 0)
            await asyncio.sleep(0.03)

    watching = asyncio.create_task(board())
    await asyncio.gather(*map(phone, range(len(tokens))), *(observer(i, *o) for i, o in enumerate(observers)))
    await asyncio.sleep(3)
    if not watching.cancel():
        watching.result()
    return sent, shown


def load(phones, seconds):
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = context.Pipe()
        server = context.Process(target=serve, args=(Path(folder), phones, theirs))
        server.start()
        theirs.close()
        try:
            port, cookie, activity, started_at, tokens, observers = ours.recv()
            sent, shown = asyncio.run(lesson_of(seconds, port, cookie, activity, tokens, observers))
        finally:
            server.kill()  # Whatever was acknowledged must be on disk without a clean shutdown.
            server.join()
        with closing(sqlite3.connect(Path(folder) / DATABASE)) as db:
            query = "SELECT (SELECT sum(length(packed)) / 10 FROM readings), (SELECT count(*) FROM taps)"
            [(readings, taps)] = db.execute(query)
            found = db.execute("SELECT group_id, start_s FROM movements ORDER BY start_s").fetchall()
    # A movement is known when the last of its first agreeing windows ends.
    known_after_s, delays = (WINDOW_S + HOP_S) / 2 + (MIN_WINDOWS - 1) * HOP_S, []
    for group, start_s in found:
        if shown[group]:
            delays.append(shown[group].pop(0) - (started_at + start_s + known_after_s))
    show("readings stored / sent", f"{readings:,} / {sent['readings']:,}")
    show("taps stored / sent", f"{taps:,} / {sent['taps']:,}")
    show("movements shown / found", f"{len(delays):,} / {len(found):,}")
    show(
        "seconds from a window's end to the board: median, 99%, most",
        np.quantile(delays, [0.5, 0.99, 1]).round(2),
    )


def forty():
    """40 phones for ten minutes."""
    load(40, 600)


def four_hundred():
    """400 phones for ten minutes."""
    load(400, 600)


if __name__ == "__main__":
    run_parts(forty, four_hundred)
