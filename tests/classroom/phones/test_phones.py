import io
import re
import time
import zipfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from groupwork.api import movement
from groupwork.classroom.phones import storage
from groupwork.classroom.phones.receiver import receiver_of
from groupwork.classroom.phones.sensor_logger import PhoneClock
from groupwork.classroom.phones.summary import lesson_events
from groupwork.classroom.store import backup
from groupwork.classroom.studies import lesson_study
from groupwork.learning.model_file import model_bytes

IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X)"


@pytest.fixture(scope="module")
def model():
    samples = [
        pl.DataFrame(readings(label, person, 40), ["t_s", "x", "y", "z"]).with_columns(
            subject=pl.lit(f"P{person}"), recording=pl.lit(f"{person} {label}"), label=pl.lit(label)
        )
        for person in range(1, 7)
        for label in ("Clapping", "Remaining stationary", "Other")
    ]
    return movement.experiment(pl.concat(samples), any_orientation=True).train(folds=2, jobs=1)[0]


def readings(label, person=0, seconds=20):
    """Simulated rows of time, x, y and z at 20 Hz. They test the app, and say nothing of accuracy."""
    rng, t_s = np.random.default_rng([person, len(label)]), np.arange(20 * seconds) / 20
    hertz, size = {"Clapping": (3, 6), "Other": (0.6, 1)}.get(label, (0, 0))
    # People differ, and person 0 is in the middle of them.
    scale = 1 + 0.04 * (-1) ** person * person
    swing = size * scale * np.sin(2 * np.pi * hertz * scale * t_s)
    return np.column_stack(
        [t_s, rng.normal(0, 0.05, (len(t_s), 3)) + np.outer(swing, [1, 0, 0.3]) + [0, 0, 9.8]]
    )


@pytest.fixture
def claps():
    """Twenty seconds of clapping by someone whom the model has not seen, ending just now."""
    return readings("Clapping") + np.array([time.time() - 20, 0, 0, 0])


class Phones:
    """A lesson with phones on, and each student's link."""

    def __init__(self, lesson):
        self.lesson, self.app = lesson, lesson.app
        lesson.post("phones", on=True)
        codes = re.findall(
            r'<figcaption>(\w+)<.*?href="[^"]*?(/link/[^"]+)', lesson.post("phones/links").text, re.S
        )
        self.links = dict(codes)

    def use(self, model):
        return self.app.teacher.post(f"{self.lesson.path}/phones/model", files={"file": model_bytes(model)})

    def join(self, name, **fields):
        self.app.stranger.post(self.links[name] + "agree", data=fields).raise_for_status()
        self.app.db.run("UPDATE phones SET agreed_at = ?", self.lesson.lesson.started_at)

    def send(self, name, rows):
        return self.app.stranger.post(
            self.links[name] + "readings", json={"readings": np.asarray(rows).tolist()}
        )

    def push(self, name, rows):
        """Send rows as Sensor Logger does."""
        payload = [
            {"name": "totalacceleration", "time": int(at * 1e9), "values": dict(zip("xyz", xyz, strict=True))}
            for at, *xyz in np.asarray(rows).tolist()
        ]
        return self.app.stranger.post(self.links[name] + "push", json={"sessionId": "s", "payload": payload})

    def stored(self, name):
        return storage.stored_signal(
            self.app.db, storage.phone_id(self.lesson.id, self.lesson.students[name])
        )

    def notes(self, group="Group 1", **query):
        return " ".join(note["text"] for note in self.lesson.card(group, **query)["notes"])

    def count(self, table):
        return len(self.app.db.rows(f"SELECT 1 FROM {table}"))


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    """However slow the machine, a phone that has just sent has not gone quiet."""
    monkeypatch.setattr("groupwork.classroom.phones.summary.QUIET_S", 300)


@pytest.fixture
def phones(lesson):
    return Phones(lesson)


def test_nothing_is_recorded_without_the_teachers_and_the_students_yes(lesson, claps):
    assert lesson.app.teacher.post(f"{lesson.path}/phones/links").status_code == 400
    phones = Phones(lesson)
    assert phones.send("Amara", claps).status_code == 409
    lesson.app.stranger.post(phones.links["Amara"] + "agree").raise_for_status()
    phones.send("Amara", claps[:-60]).raise_for_status()
    assert phones.stored("Amara") is None  # Those were from before she agreed.
    lesson.app.stranger.post(phones.links["Amara"] + "stop").raise_for_status()
    assert phones.send("Amara", claps).status_code == 409
    phones.join("Amara")
    lesson.post("phones", on=False)
    assert phones.send("Amara", claps).status_code == 403
    assert phones.count("readings") == 0


def test_a_phones_link_shows_no_other_name_and_opens_nothing_else(phones):
    stranger, link = phones.app.stranger, phones.links["Amara"]
    assert "Benedict" not in stranger.get(link).raise_for_status().text
    assert stranger.get(link.replace("phone", "observer")).status_code == 403
    assert stranger.get(f"{phones.lesson.path}/phones/readings").status_code == 401


def test_readings_are_kept_once_with_an_iphones_signs_reversed(phones, claps, tmp_path):
    phones.join("Amara", ios=True)
    for part in (claps[200:], claps[:200], claps[:200]):
        phones.send("Amara", part * [1, -1, -1, -1]).raise_for_status()
    assert np.allclose(phones.stored("Amara").values, claps[:, 1:], atol=0.006)
    saved = phones.app.teacher.get(f"{phones.lesson.path}/phones/readings?pseudonymise=true").content
    zipfile.ZipFile(io.BytesIO(saved)).extractall(tmp_path)
    assert len(movement.read_motion(tmp_path / "student-1.csv")) == len(claps)
    phones.lesson.post("phones/readings/delete")
    assert phones.stored("Amara") is None


@pytest.mark.parametrize("body", ["", "[]", '{"readings": [[1, 2]]}', '{"readings": [[1e99, 0, 0, 0]]}'])
def test_bad_readings_are_refused(phones, body):
    phones.join("Amara")
    assert phones.app.stranger.post(phones.links["Amara"] + "readings", content=body).status_code == 400


def test_movements_reach_the_board_the_report_and_elan(phones, model, claps):
    phones.use(model).raise_for_status()
    for name, rows in (
        ("Amara", claps),
        ("Elif", readings("Remaining stationary") + np.array([claps[0, 0], 0, 0, 0])),
    ):
        phones.join(name)
        phones.send(name, rows).raise_for_status()
    assert "Clapping" in phones.notes()
    assert "nothing communicative" in phones.notes("Group 2")
    lesson, teacher = phones.lesson, phones.app.teacher
    lesson.visit(10, 200, Amara="GG", Benedict="C", Chiara="C", Devendra="C")
    events = lesson_study(phones.app.db, [lesson.lesson], phones.app.room.extensions).events
    assert events.filter(code="Clapping").select("student", "layer").unique().rows() == [
        ("Amara", "movement")
    ]
    assert "<em>movement</em>" in lesson.page("report")
    export = teacher.get(f"/classes/{lesson.lesson.class_id}/export", params={"to": "eaf"}).content
    with zipfile.ZipFile(io.BytesIO(export)) as files:
        assert any(b">Clapping<" in files.read(name) for name in files.namelist() if name.endswith(".eaf"))


def test_a_lesson_with_only_phones_has_a_report_and_an_export(phones, model, claps, tmp_path):
    phones.use(model)
    phones.join("Amara")
    phones.send("Amara", claps)
    assert "Nothing was tapped" in phones.lesson.page("report")
    assert "Clapping" in (phones.lesson.export(tmp_path / "out") / "events.csv").read_text()


def test_a_stop_counts_from_when_it_was_pressed_and_its_time_is_never_filled_in(phones, claps):
    phones.join("Amara")
    phones.push("Amara", claps).raise_for_status()
    pressed_at = time.time() - 10
    phones.app.stranger.post(phones.links["Amara"] + "stop", data={"age_s": 10}).raise_for_status()
    kept = phones.stored("Amara").t_s + phones.lesson.lesson.started_at
    assert (kept[0], kept[-1]) == pytest.approx((claps[0, 0], pressed_at), abs=1)
    phones.join("Amara")
    receiver_of(
        phones.app.room
    ).clocks.clear()  # As after a restart, when a late push looks like a slow clock.
    for send in (phones.push, phones.send):
        send("Amara", claps[claps[:, 0] > pressed_at + 1][:60]).raise_for_status()
    assert len(phones.stored("Amara").t_s) == len(kept)


def test_sensor_logger_is_refused_in_words_that_it_shows(phones, claps):
    answers = [phones.push("Amara", claps), phones.app.stranger.post(phones.links["Amara"] + "push", json={})]
    phones.lesson.post("phones", on=False)
    answers.append(phones.push("Amara", claps))
    assert [(answer.status_code, answer.text[:22]) for answer in answers] == [
        (499, "Nothing is recorded un"),
        (499, "This is not a message "),
        (499, "This link has run out "),
    ]


def test_an_unproven_model_is_flagged_and_kept_out_of_exports(phones, model, claps):
    untested = replace(model)
    vars(untested).update(vars(model), held_out_=None)
    phones.use(untested)
    phones.join("Amara")
    phones.send("Amara", claps)
    assert "do not rely" in phones.notes()
    assert lesson_events(phones.app.db, phones.lesson.lesson).is_empty()
    assert "--any-orientation" in phones.use(untested.set_params(any_orientation=False)).text


def test_a_quiet_phone_is_shown_and_named_only_to_the_teacher(phones, claps):
    phones.join("Amara")
    assert "Amara may have locked the phone, lost the Wi-Fi or chosen to stop" in phones.notes()
    assert phones.notes(names=False) == "1 phone has gone quiet."
    phones.send("Amara", claps)
    assert not phones.notes()


def test_sensor_logger_pushes_out_of_order_from_a_wrong_clock(phones, model, claps):
    phones.use(model)
    phones.join("Amara", ios=True)
    now, seconds = time.time(), np.array_split(claps, 20)
    seconds[5], seconds[6] = seconds[6], seconds[5]
    assert phones.app.stranger.post(
        phones.links["Amara"] + "push", json={"payload": [{"name": "test"}]}
    ).is_success
    # The first message sets the clock, so it is the latest reading.
    for number, rows in enumerate([claps[-1:], *seconds]):
        payload = [
            {"name": name, "time": int((at + 3600) * 1e9), "values": dict(zip("xyz", values, strict=True))}
            for at, x, y, z in rows.tolist()
            for name, values in (
                ("accelerometer", (-x, -y, 9 - z)),
                ("gravity", (0, 0, -9)),
                ("gyroscope", (1, 1, 1)),
            )
        ]
        message = {"messageId": number, "sessionId": "s", "deviceId": "d", "payload": payload}
        assert phones.app.stranger.post(phones.links["Amara"] + "push", json=message).status_code == 200
    signal = phones.stored("Amara")
    assert np.allclose(signal.values, claps[:, 1:], atol=0.006)
    assert now - 0.01 < signal.t_s[-1] + phones.lesson.lesson.started_at < time.time()


def test_the_guided_recording_trains_a_model_that_goes_with_a_students_data(phones, serve, tmp_path):
    lesson, db, students = phones.lesson, phones.app.db, list(phones.links)[:5]
    assert (
        "No phone is sending"
        in phones.app.teacher.post(f"{lesson.path}/phones/takes", data={"label": "Other"}).text
    )
    for name in students:
        phones.join(name)
    phones.send("Amara", [[time.time(), 0, 0, 9.8]])
    for start_s, label in ((100, "Clapping"), (200, "Other")):
        lesson.post("phones/takes", label=label)
        assert phones.send("Amara", []).json()["cue"]["every_s"] == (5 if label == "Clapping" else None)
        db.run("UPDATE takes SET start_s = ? WHERE label = ?", start_s, label)
        for i, name in enumerate(students):
            rows = readings(label, i, 62)
            rows[:, 0] += lesson.lesson.started_at + start_s - 1
            phones.send(name, rows).raise_for_status()
    lesson.post("phones/readings/delete")
    assert re.search(
        r"Tested on 5 people that it had not learned from, it named (9\d|100)%",
        lesson.post("phones/train").text,
    )
    samples = pl.read_parquet(phones.app.teacher.get(f"{lesson.path}/phones/samples").content)
    assert samples["recording"].n_unique() == 5 * 2 * 12
    assert not set(samples["subject"]) & set(students)

    def page_after_refit():
        phones.app.room._background.submit(int).result()
        return lesson.page("phones")

    (tmp_path / "backup").write_bytes(phones.app.teacher.get("/backup").content)
    phones.app.stranger.post(phones.links["Amara"] + "delete").raise_for_status()
    assert phones.stored("Amara") is None
    assert "Tested on 4 people" in page_after_refit()
    lesson.post(f"phones/students/{lesson.students['Benedict']}/delete")
    lesson.set_student("Chiara", unrecorded="on")
    assert (phones.stored("Benedict"), phones.stored("Chiara")) == (None, None)
    assert "has been trained again" in page_after_refit()
    assert phones.count("movement_sources JOIN movement_models ON id = model_id") == 2
    assert phones.send("Chiara", []).status_code >= 400

    elsewhere = serve(tmp_path / "elsewhere")
    backup.restore(elsewhere.db, tmp_path / "backup", "backup")
    assert "Tested on 5 people" in elsewhere.teacher.get(f"{lesson.path}/phones").text


REPLAY = """async (rows) => {
  const start = performance.now();
  for (const [t, x, y, z] of rows) {
    await new Promise((resolve) => setTimeout(resolve, start + t * 1000 - performance.now()));
    const event = new DeviceMotionEvent("devicemotion", { accelerationIncludingGravity: { x, y, z } });
    dispatchEvent(Object.defineProperty(event, "timeStamp", { value: start + t * 1000 }));
  }
}"""


def test_a_recording_replayed_in_a_browser_reaches_the_board(phones, model, page, browser):
    phones.use(model)
    app, rows = phones.app, readings("Clapping", seconds=9)
    page.goto(app.server.sign_in_link)
    page.goto(f"{app.origin}{phones.lesson.path}/board")
    with browser.new_context(user_agent=IPHONE, has_touch=True) as context:
        phone = context.new_page()
        phone.add_init_script("Object.defineProperty(navigator, 'maxTouchPoints', { value: 5 })")
        phone.goto(app.origin + phones.links["Amara"])
        expect(phone.get_by_text("No sound, pictures")).to_be_visible()
        phone.get_by_role("button", name="I agree: start").click()
        expect(phone.get_by_role("status")).to_contain_text("Recording")
        # On a slow machine the phone's idea of the time is rough, and may lie before the agreement.
        app.db.run("UPDATE phones SET agreed_at = agreed_at - 60")
        # The Wi-Fi drops for the first part, and an iPhone's signs are reversed.
        context.set_offline(True)
        phone.evaluate(
            f"(rows) => {{ window.played = ({REPLAY})(rows); }}", (rows * [1, -1, -1, -1]).tolist()
        )
        expect(phone.get_by_role("alert")).to_contain_text("Your readings wait")
        context.set_offline(False)
        expect(page.locator(".card", has_text="Group 1")).to_contain_text(re.compile(r"Clapping \d"))
        phone.evaluate("window.played")
        phones.lesson.post("phones/takes", label="Nodding")
        expect(phone.locator("#cue")).to_contain_text("Nodding")
        # Stop drops whatever has not been sent.
        while len(phones.stored("Amara").values) < len(rows):
            phone.wait_for_event("response")
        phone.get_by_role("button", name="Stop", exact=True).click()
        expect(phone.get_by_role("button", name="Stop", exact=True)).to_be_hidden()
        expect(phone.locator("#stop")).to_be_enabled()
        assert np.allclose(phones.stored("Amara").values, rows[:, 1:], atol=0.011)
        page.goto(f"{app.origin}{phones.lesson.path}/phones")
        expect(page.locator("#students")).to_contain_text("Amara: stopped")
        phone.get_by_role("button", name="Stop and delete").click()
        expect(phone.get_by_role("status")).to_contain_text("is deleted")
    assert phones.count("readings") == phones.count("movements") == 0


def test_a_stop_with_no_connection_says_so_and_reaches_the_laptop_later(phones, page):
    page.goto(phones.app.origin + phones.links["Amara"])
    page.get_by_role("button", name="use the Sensor Logger app").click()
    expect(page.get_by_role("status")).to_contain_text("Waiting")
    page.route("**/stop", lambda route: route.abort())
    page.get_by_role("button", name="Stop", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("The laptop does not know yet")
    phones.push("Amara", [[time.time() + 2, 0, 0, 9.8]]).raise_for_status()
    assert phones.count("readings") == 1
    page.reload()
    page.unroute("**/stop")
    expect(page.get_by_role("status")).to_have_text("Stopped. Nothing more is recorded.")
    assert (phones.count("readings"), phones.notes()) == (0, "")


def test_movements_long_after_the_last_tap_stay_in_the_study(app, model):
    phones = Phones(app.start(ago_s=3000))
    phones.use(model)
    phones.join("Amara")
    phones.lesson.visit(10, Amara="C")
    phones.send("Amara", readings("Clapping") + np.array([time.time() - 20, 0, 0, 0]))
    study = lesson_study(app.db, [phones.lesson.lesson], app.room.extensions)
    assert 2980 < study.events.filter(code="Clapping")["end_s"].max() <= study.tasks["duration_s"].max()


def test_a_slow_first_push_does_not_leave_later_ones_in_the_future():
    clock = PhoneClock()
    assert clock.corrected("s", np.array([100.0]), now=120) == [120]
    assert clock.corrected("s", np.array([121.0]), now=121.2) == [121]
