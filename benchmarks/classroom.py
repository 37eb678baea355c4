"""The classroom app: tap to board, a walking observer against full observation, and killed servers.

All lessons here are simulated. The server is the real command, on loopback, and the board is the real page.
"""

import http.client
import itertools
import shutil
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import httpx2
import numpy as np
from classroom_load import (
    CODES,
    ROLES,
    RUBRIC,
    WATCH_CARDS,
    ask,
    new_class,
    new_lesson,
    new_room,
    new_tap,
    observer_path,
    serving,
)
from measure import run_parts, show

from groupwork.classroom import simulation
from groupwork.classroom.live.group_monitor import GroupMonitor
from groupwork.classroom.observations import GroupObservations, Span
from groupwork.classroom.room import DATABASE
from groupwork.classroom.store import teacher_input
from groupwork.classroom.store.database import Database, new_id
from groupwork.classroom.store.taps import Tap

LOAD_S = 30


def roles_of_groups(groups, rng):
    return [simulation.simulate_group(ROLES, 4, rng.uniform(-1.3, 1.5), rng) for _ in range(groups)]


def observe(port, path, group, seed):
    """Taps once a second, and asks for the time and the state every four, as the page does."""
    rng, made = np.random.default_rng(seed), []
    first = time.time() + rng.random()
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        for second in range(LOAD_S):
            made.append(first + second)  # If the server holds the observer up, the wait counts.
            time.sleep(max(0, made[-1] - time.time()))
            ask(connection, path + "taps", [new_tap(group, rng)])
            if (second + seed) % 4 == 0:
                ask(connection, path + "time")
                ask(connection, path + "state")
    return made


def under_load(db, groups, before_s=20 * 60, past=None):
    """The load has run for `before_s` already, so that each rating has that many taps to read."""
    from playwright.sync_api import sync_playwright

    rng, lesson = np.random.default_rng(0), new_lesson(db, new_class(db, groups), before_s + 1)
    truth = roles_of_groups(groups, rng)
    earlier = itertools.product(range(before_s), range(groups))
    simulation.store_sightings(db, lesson, [(s, g, s % 4, truth[g][s % 4, s], 1) for s, g in earlier])
    paths = [observer_path(db, lesson, group) for group in lesson.groups.values()]
    with serving(db) as (_, sign_in), sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(sign_in)
        port = urlsplit(sign_in).port
        for title, opened in (("a past lesson's board", past), ("this board", lesson)):
            if opened:
                started = time.perf_counter()
                page.goto(f"http://127.0.0.1:{port}/activities/{opened.id}/board")
                page.wait_for_function("() => document.querySelector('.card')")
                show(
                    f"Opening {title} on a server that has just started, ms",
                    1e3 * (time.perf_counter() - started),
                )
        page.evaluate(WATCH_CARDS)
        with ThreadPoolExecutor(groups) as pool:
            made = list(pool.map(observe, [port] * groups, paths, lesson.groups.values(), range(groups)))
        page.wait_for_timeout(3000)
        shown = page.evaluate("shown")
        rated = page.locator(".card:not([data-need=unknown])").count()
    delays = []
    for group, times in zip(lesson.groups.values(), made, strict=True):
        own = [(taps - before_s, at) for name, taps, at in shown if name == group.name]
        delays += [next(at for taps, at in own if taps > n) - tapped for n, tapped in enumerate(times)]
    show(f"Taps sent and shown, with no error ({rated} of {groups} groups rated)", len(delays))
    for title, percentile in (("median", 50), ("95th percentile", 95), ("slowest", 100)):
        show(f"Tap to board, {title}, ms", 1e3 * float(np.percentile(delays, percentile)))


def latency():
    """10 groups and 10 observers, each tapping once a second (speed)."""
    with new_room() as db:
        under_load(db, 10)


def load():
    """100 groups and 100 observers, on a year of 5 classes with 180 lessons each (speed)."""
    rng = np.random.default_rng(1)
    walks = [list(simulation.walk(roles_of_groups(7, rng), rng)) for _ in range(10)]
    with new_room() as db:
        for class_id in [new_class(db, 7) for _ in range(5)]:
            for day in range(180):
                lesson = new_lesson(db, class_id, (day + 1) * 86_400)
                simulation.store_sightings(db, lesson, walks[day % 10])
                db.run("UPDATE activities SET ended_at = started_at + 2700 WHERE id = ?", lesson.id)
                if day % 3 == 0:
                    teacher_input.rate_group(
                        db, lesson, next(iter(lesson.groups.values())), rng.choice(RUBRIC.quality)
                    )
        show("Stored taps, beside 300 of her own ratings", db.rows("SELECT count(*) FROM taps")[0][0])
        under_load(db, 100, past=lesson)


def full_rating(lesson, group, codes, second):
    """The level that every second of every student up to now would give."""
    observed = []
    for student, own in zip(group.members, codes[:, :second], strict=True):
        edges = np.flatnonzero(np.diff(own, prepend=-1, append=-1)).tolist()
        observed += [Span(student.id, "all", CODES[own[a]], a, b) for a, b in itertools.pairwise(edges)]
    return GroupObservations(lesson, group, observed, lesson.started_at + second).rate(None).level


def sampling():
    """One observer visits 7 groups over 45 minutes, in 30 lessons; the board is read once a minute."""
    with new_room() as db:
        class_id = new_class(db, 7)
        lesson = new_lesson(db, class_id, 0)
    pairs, after_two, changes = [], [], []
    for seed in range(100, 130):
        rng = np.random.default_rng(seed)
        truth = roles_of_groups(7, rng)
        sightings = list(simulation.walk(truth, rng))
        for number, group in enumerate(lesson.groups.values()):
            monitor, own, levels = GroupMonitor(), [s for s in sightings if s.group == number], []
            # She has moved on to the next group by this time.
            moved_on = min(s.at_s for s in sightings if s.at_s > max(t.at_s for t in own if t.visit == 2))
            for second in sorted({*range(60, simulation.LESSON_S + 1, 60), int(moved_on)}):
                now = lesson.started_at + second
                for seen in (s for s in own if s.at_s <= second):
                    student = group.members[seen.student].id
                    tap = Tap(
                        lesson.started_at + seen.at_s,
                        new_id(),
                        group.id,
                        student,
                        "her",
                        CODES[seen.code],
                        0,
                        0,
                    )
                    monitor.add_taps(lesson, group, [tap], now)
                own = [s for s in own if s.at_s > second]
                monitor.rate(lesson, group, None, now)
                level = monitor.task and monitor.task.level
                if second == moved_on:
                    after_two.append(level is not None)
                if level is not None and second % 60 == 0:
                    pairs.append((seed, level, full_rating(lesson, group, truth[number], second)))
                    levels.append(level)
            changes.append(len(list(itertools.groupby(levels))) - 1)
    seeds, shown, full = np.array(pairs).T
    near = np.abs(shown - full) <= 1
    by_lesson = np.array([(near[seeds == seed].sum(), (seeds == seed).sum()) for seed in np.unique(seeds)])
    draws = by_lesson[np.random.default_rng(0).integers(len(by_lesson), size=(2000, len(by_lesson)))].sum(1)
    low, high = np.percentile(draws[:, 0] / draws[:, 1], [2.5, 97.5])
    show("Ratings shown", len(pairs))
    show("Within one step of full observation", f"{near.mean():.1%} ({low:.1%} to {high:.1%})")
    show("The same as full observation", f"{np.mean(shown == full):.1%}")
    show(
        "Control, the best constant rating: within one step",
        f"{max(np.mean(abs(full - k) <= 1) for k in range(5)):.1%}",
    )
    show("Control, the best constant rating: the same", f"{np.bincount(full).max() / len(full):.1%}")
    show("Groups rated when she moves on from her second visit", f"{np.mean(after_two):.1%}")
    show("Changes of a group's shown rating in a lesson", float(np.mean(changes)))


def kills():
    """The server is killed 20 times while 10 observers tap as fast as it answers, and resend after it."""
    rng, acknowledged, resent = np.random.default_rng(0), [], 0

    def tap_until_cut_off(port, path, group, waiting):
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            while True:
                waiting = waiting or new_tap(group, np.random.default_rng(len(acknowledged)))
                try:
                    ask(connection, path + "taps", [waiting])
                except (OSError, http.client.HTTPException):
                    return waiting
                acknowledged.append(waiting)
                waiting = None

    with TemporaryDirectory() as folder:
        with closing(Database(Path(folder) / DATABASE)) as db:
            lesson = new_lesson(db, new_class(db, 10), 1)
            paths = [observer_path(db, lesson, group) for group in lesson.groups.values()]
        waiting, lost, doubled = [None] * 10, 0, 0
        for _ in range(20):
            with serving(db) as (server, sign_in), ThreadPoolExecutor(10) as pool:
                ports, before = [urlsplit(sign_in).port] * 10, len(acknowledged)
                cut_off = pool.map(tap_until_cut_off, ports, paths, lesson.groups.values(), waiting)
                while len(acknowledged) == before and server.poll() is None:
                    time.sleep(0.01)
                threading.Timer(rng.uniform(0.1, 1), server.kill).start()
                waiting = list(cut_off)
            with closing(Database(db.path)) as after:
                stored = Counter(map(tuple, after.rows("SELECT student_id, at FROM taps")))
            lost += sum((tap["student"], tap["at"]) not in stored for tap in acknowledged)
            doubled += sum(times > 1 for times in stored.values())
            resent += sum((tap["student"], tap["at"]) in stored for tap in waiting)
    show("Acknowledged taps", len(acknowledged))
    show("Stored but not yet acknowledged at a kill", resent)
    show("Lost", lost)
    show("Doubled", doubled)


def page_seconds(groups, past):
    """The first answer of each page, on a new server whose class has had `past` lessons before this one."""
    rng, seconds = np.random.default_rng(groups), {}
    with new_room() as db:
        class_id = new_class(db, groups)
        truth = roles_of_groups(groups, rng)
        # One observer for every seven groups.
        walks = [(n, simulation.walk(truth[n : n + 7], rng)) for n in range(0, groups, 7)]
        sightings = [seen._replace(group=seen.group + n) for n, walk in walks for seen in walk]
        for day in range(past, -1, -1):
            lesson = new_lesson(db, class_id, day * 86_400 + simulation.LESSON_S)
            simulation.store_sightings(db, lesson, sightings)
        here, about = f"/activities/{lesson.id}", f"/classes/{class_id}"
        paths = {
            "Classes": "/",
            "Class": about,
            "Students": f"{about}/students",
            "Why?": f"{here}/groups/{list(lesson.groups)[-1]}",
            "Board, every group rated and advised": f"{here}/board.json",
            "Observe": f"{here}/observe",
            "Groups": f"{here}/groups",
            "Paper sheet": f"{here}/sheet",
            "Phones": f"{here}/phones",
            "Afterwards": f"{here}/afterwards",
            "Student cards": f"{here}/cards",
            "Report": f"{here}/report",
            "Progress": f"{about}/progress",
            **{f"Export the class: {to}": f"{about}/export?to={to}" for to in ("study", "xlsx", "eaf")},
            "Backup": "/backup",
        }
        started = time.perf_counter()
        with serving(db) as (_, sign_in), httpx2.Client(trust_env=False, timeout=600) as client:
            client.get(sign_in)
            seconds["Starting the app"] = time.perf_counter() - started
            client.base_url = sign_in.partition("/link/")[0]
            for title, path in paths.items():
                started = time.perf_counter()
                answer = client.get(path).raise_for_status()
                while path.endswith(".json") and answer.json()["version"] < 0:
                    answer = client.get(path)
                seconds[title] = time.perf_counter() - started
            started = time.perf_counter()
            assert client.post("/restore", files={"file": answer.content}).is_redirect
            seconds["Restore"] = time.perf_counter() - started
    return seconds


def pages():
    """Seconds for 7 groups and 10 lessons | ten times the groups | ten times the lessons (speed)."""
    columns = [page_seconds(7, 9), page_seconds(70, 9), page_seconds(7, 99)]
    for title in columns[0]:
        show(title, " | ".join(f"{column[title]:.2f}" for column in columns))


if __name__ == "__main__":
    if sys.argv[1:2] == ["microphones"]:  # It has options of its own, and needs the speech extra.
        from classroom_microphones import main

        main(sys.argv[2:])
    else:
        run_parts(latency, load, sampling, kills, pages)
