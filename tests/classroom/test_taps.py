import re
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Group, load_lesson
from groupwork.classroom.store.taps import Tap, read_taps, spans


def stored(app):
    return [(tap.id, tap.code) for tap in read_taps(app.db, "1")]


def test_repeats_and_late_arrivals_change_nothing(app, lesson):
    [tap] = lesson.taps(30, Amara="C")
    corrected, undone = tap | {"code": "Follower", "revision": 1}, tap | {"code": None, "revision": 2}
    for batch, code in [
        ([tap, tap], tap["code"]),
        ([corrected, tap], "Follower"),
        ([undone, corrected, tap], None),
    ]:
        assert lesson.send(batch) == {}
        assert stored(app) == [(tap["id"], code)]
    assert read_taps(app.db, "1")[0].at == pytest.approx(tap["at"], abs=1e-4)


def test_the_teachers_correction_stands_and_her_taps_are_hers(app, lesson):
    link = lesson.link("Group 1")
    [theirs], [hers] = lesson.taps(30, Amara="C"), lesson.visit(40, Chiara="F")
    lesson.send([theirs], link)
    lesson.post(f"taps/{theirs['id']}", code="Lone Solver")
    lesson.send([tap | {"code": None, "revision": 5} for tap in (theirs, hers)], link)
    assert stored(app) == [(theirs["id"], "Lone Solver"), (hers["id"], "Follower")]


def test_a_bad_tap_is_refused_and_the_rest_are_kept(app, lesson):
    good, *bad = lesson.taps(30, Amara="C", Benedict="C", Chiara="C", Devendra="C", Elif="C")
    changes = [{"code": "Dancing"}, {"at": time.time() + 3600}, {"at": 0}, {"student": "nobody"}]
    refused = lesson.send([*(tap | change for tap, change in zip(bad, changes, strict=True)), good])
    assert set(refused) == {tap["id"] for tap in bad}
    assert stored(app) == [(good["id"], good["code"])]
    assert app.teacher.post("/taps", json={"taps": [{"id": "x"}]}).status_code == 422


def test_taps_sent_together_each_get_their_own_answer(app, lesson):
    taps = [lesson.taps(n, Amara="C")[0] | ({"code": "Dancing"} if n % 3 else {}) for n in range(30)]
    with ThreadPoolExecutor(15) as pool:
        answers = list(pool.map(lambda tap: lesson.send([tap]), taps))
    assert [list(answer) for answer in answers] == [[tap["id"]] * bool(n % 3) for n, tap in enumerate(taps)]
    assert stored(app) == [(tap["id"], tap["code"]) for tap in taps[::3]]


@given(
    st.lists(
        st.tuples(
            st.integers(0, 200),
            st.sampled_from("ab"),
            st.sampled_from("xy"),
            st.sampled_from(["C", "F", None]),
        ),
        unique_by=lambda tap: tap[:3],
    ),
    st.integers(0, 250),
    st.integers(0, 200),
)
def test_spans_match_a_count_second_by_second(made, until, moved):
    lesson = SimpleNamespace(scheme=SimpleNamespace(kind="state"), started_at=1000, hold_s=30)
    members = [SimpleNamespace(id=name) for name in "ab"]
    group = Group("g", "G", False, False, members, left={"a": [1000 + moved]})
    taps = [Tap(1000 + at, str(n), "g", who, by, code, 0, n) for n, (at, who, by, code) in enumerate(made)]
    expected = Counter()
    for second, who, by in ((s, who, by) for s in range(until) for who in "ab" for by in "xy"):
        before = [(at, code) for at, w, b, code in made if (w, b) == (who, by) and code and at <= second]
        at, code = max(before, default=(-99, None))
        if second < at + 30 and not (who == "a" and at < moved <= second):
            expected[who, by, code, second] += 1
    found = spans(lesson, group, taps, 1000 + until)
    assert (
        Counter((*span[:3], s) for span in found for s in range(int(span.start_s), int(span.end_s)))
        == expected
    )


def test_a_killed_server_loses_no_acknowledged_tap_and_keeps_her_signed_in(tmp_path):
    command = [sys.executable, "-c", "from groupwork.cli import main; main()", "serve", tmp_path, "--no-open"]
    acknowledged, printed = [], ""
    with httpx2.Client(trust_env=False, follow_redirects=True, timeout=60) as client:
        for turn in range(2):
            with subprocess.Popen(
                [*command, "--port", "0"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
            ) as server:
                try:
                    link = next(line.strip() for line in server.stdout if "/link/" in line)
                    client.base_url = re.match(r"http://[^/]+", link)[0]
                    if not turn:
                        client.get(link)
                        activity = client.post("/try").url.path.removesuffix("/board")
                    group = client.get(f"{activity}/state").json()["groups"][0]
                    killer = threading.Timer(0.4, server.kill)
                    while True:
                        tap = {"id": f"t{len(acknowledged)}", "group": group["id"], "code": "Follower"}
                        tap |= {"student": group["students"][0]["id"], "at": time.time()}
                        assert client.post("/taps", json={"taps": [tap]}).json() == {"refused": {}}
                        acknowledged.append(tap["id"])
                        if killer.ident is None:
                            killer.start()
                except httpx2.TransportError:
                    printed += server.stdout.read()
                finally:
                    server.kill()
    db = Database(tmp_path / "classroom.sqlite3")
    kept = [tap.id for tap in read_taps(db, "id LIKE 't%'")]
    assert load_lesson(db, activity.split("/")[-1]).simulated
    db.close()
    assert acknowledged
    assert kept[: len(acknowledged)] == acknowledged
    assert len(kept) <= len(acknowledged) + 1
    assert not re.search("Amara|/link/", printed)
