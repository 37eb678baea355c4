import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx2
import pytest

from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import load_lesson
from groupwork.classroom.store.taps import read_taps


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


def test_taps_made_after_a_link_was_withdrawn_do_not_come_in_through_a_new_one(app, lesson):
    old, spare = lesson.link("Group 1"), lesson.link("Group 1")
    old_id = app.stranger.get(old + "state").json()["link"]
    lesson.post(f"links/{old_id}/revoke")
    app.db.run("UPDATE links SET withdrawn_at = ? WHERE id = ?", lesson.lesson.started_at + 100, old_id)
    [before], [after] = lesson.taps(50, Amara="C"), lesson.taps(150, Amara="OT")
    for link, mark in ((lesson.link("Group 1"), {}), (spare, {"link": old_id})):
        assert lesson.send([before | mark, after | mark], link) == {
            after["id"]: "It was made after its link was withdrawn."
        }
    assert stored(app) == [(before["id"], before["code"])]


def test_after_the_end_a_link_delivers_earlier_corrections_but_makes_none(app, lesson):
    link, (first, second) = lesson.link("Group 1"), lesson.taps(50, Amara="C", Chiara="C")
    lesson.send([first, second], link)
    lesson.post("end")
    change = {"code": "Follower", "revision": 1}
    refused = lesson.send([first | change, second | change | {"revised_at": second["at"] + 5}], link)
    assert list(refused) == [first["id"]]
    assert dict(stored(app)) == {first["id"]: first["code"], second["id"]: "Follower"}


def test_the_one_file_holds_everything_and_a_signal_ends_the_app_cleanly(tmp_path):
    room = tmp_path / "room"
    command = [sys.executable, "-m", "groupwork", "serve", room, "--no-open", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = next(line.strip() for line in server.stdout if "/link/" in line)
            with httpx2.Client(trust_env=False, timeout=60) as client:
                client.get(link)
                origin = re.match(r"http://[^/]+", link)[0]
                shown = client.post(origin + "/class-lists", data={"names": "Amara"}).headers["location"]
                client.post(origin + shown, data={"keep-0": "on", "name-0": "Amara"})
            deadline = time.monotonic() + 30
            while b"Amara" not in (room / "classroom.sqlite3").read_bytes():
                assert time.monotonic() < deadline
                time.sleep(0.1)
        finally:
            server.terminate()
    assert (server.returncode, list(room.glob("*-wal"))) == (0, [])
    with closing(Database(room / "classroom.sqlite3")) as db, db.write() as connection:
        assert connection.execute("PRAGMA fullfsync").fetchone()[0] == 1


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
