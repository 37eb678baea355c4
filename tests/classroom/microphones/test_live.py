"""Real sound through the real server and models."""

import re

import numpy as np
import pytest

from groupwork.classroom.microphones import models
from groupwork.classroom.microphones.table import MOST_WAITING_S, Chunk, LiveTable
from groupwork.learning.cache import cache_folder
from groupwork.recording.audio import RATE

SECOND = np.full(RATE, 0.1, np.float32)


def status(lesson):
    return lesson.card("Group 1")["microphone"]["text"]


def test_known_voices_get_their_own_talk_and_no_words_are_kept(listened, lesson, sound, sentences):
    link, cache = listened.turn_on()["Group 1"], cache_folder() / "encodings.sqlite"
    cached = cache.exists() and cache.read_bytes()
    assert "Too little was heard" in listened.enrol(link, "Amara", np.zeros(RATE)).text
    for name, samples in sentences.items():
        listened.enrol(link, name, samples).raise_for_status()
    for _ in range(2):  # As after an outage in which the answers were lost.
        listened.send(link, sound[: 24 * RATE], 100).raise_for_status()
    assert listened.heard_until(124)["heard_until_s"] == pytest.approx(124, abs=0.1)
    listened.heard_until(120, "words_until_s")
    talk = lesson.observed("Group 1").talk
    # The script's first five turns. Those that span two steps are joined.
    assert [talk.speaker(u) for u in talk.stored] == ["Amara", "Benedict", "Chiara", "Devendra", "Amara"]
    assert sum(u.words or 0 for u in talk.stored) > 40
    assert not listened.on_disk("heavy things")
    table = listened.app.server._app.state.microphones.listener.existing_table(lesson.groups["Group 1"])
    listened.wait(lambda: not table._sound_between(100, 124).any())
    assert (cache.exists() and cache.read_bytes()) == cached

    def shares():
        return [student["share"] for student in listened.app.stranger.get(link + "state").json()["students"]]

    assert shares() == [None] * 4
    lesson.post("microphones/settings", show_balance="on")
    assert sum(shares()) == pytest.approx(1)
    lesson.move("Amara", "Group 2")
    listened.send(link, sound[: 5 * RATE], lesson.lesson.until() - lesson.lesson.started_at - 1)
    listened.heard_until(600)
    lesson.move("Amara", "Group 1")
    assert "Voices not known yet: Amara." in lesson.page("microphones/state")


def test_the_board_says_what_a_microphone_is_doing(listened, lesson, speech_models):
    assert lesson.card("Group 1")["microphone"] is None
    link = listened.turn_on()["Group 1"]
    assert "not been started" in status(lesson)
    listened.send(link, np.zeros(5 * RATE), 100)
    assert "Another device" in listened.send(link, SECOND, 105, device="tablet").text
    listened.wait(lambda: "no sound" in status(lesson))
    assert lesson.card("Group 1")["talk"] is None
    listened.db.run("UPDATE microphones SET at = at - 60")
    assert "dropped off" in status(lesson)
    listened.app.stranger.post(link + "pause?device=phone").raise_for_status()
    assert "paused" in status(lesson)


@pytest.mark.parametrize("why", ["no consent", "never record", "ended", "turned off"])
def test_no_sound_is_taken_where_it_may_not_be(listened, lesson, speech_models, why):
    link = listened.turn_on()["Group 1"]
    if why == "no consent":
        lesson.post("microphones/consent", student=lesson.students["Hugo"], given="off")
        assert listened.send(link, SECOND, 10).is_success
        lesson.move("Hugo", "Group 1")
    elif why == "never record":
        lesson.set_student("Amara", unrecorded="on")
    else:
        lesson.post("end" if why == "ended" else "microphones/off")
    for answer in (listened.send(link, SECOND, 20), listened.enrol(link, "Benedict", SECOND)):
        assert answer.status_code == (403 if why == "turned off" else 409)
    told = listened.app.stranger.get(link + "state").text
    assert not [name for name in lesson.students if name in told]


def test_the_page_of_codes_turns_on_other_devices_and_does_not_say_who_refused(
    listened, lesson, speech_models, monkeypatch
):
    monkeypatch.setattr("groupwork.classroom.network.own_addresses", lambda: {"192.0.2.5": "Wi-Fi"})
    lesson.post("microphones/consent", student=lesson.students["Hugo"], given="off")
    assert "Turn on other devices" in lesson.post("microphones/on").text
    page = listened.app.teacher.post("/devices/on", data={"microphones_of": lesson.id}).text
    assert re.search(r"https://192\.0\.2\.5:\d+/link/table/", page)
    tables = lesson.page("microphones/state")
    assert "cannot be used at this table" in tables
    assert "Hugo" not in tables


def test_a_tables_link_knows_only_its_table(listened, lesson, speech_models):
    link, stranger = listened.turn_on()["Group 1"], listened.app.stranger
    assert listened.enrol(link, "Hugo", SECOND).status_code == 404
    assert stranger.get(link.replace("/table/", "/observer/")).status_code == 403
    assert "Hugo" not in stranger.get(link + "state").text
    for at, body in (("nan", b"00"), (0, b"00"), (1e12, b"00"), (lesson.lesson.started_at, b"odd")):
        assert stranger.post(f"{link}sound?device=a&at={at}", content=body).status_code in (400, 422)


def test_sound_that_cannot_be_analysed_in_time_is_dropped(lesson):
    table = LiveTable(lesson.app.db, models.SpeechModels(), lesson.id, lesson.groups["Group 1"])
    for second in range(300):
        table.receive(Chunk(second, SECOND), "phone")
    assert table.waiting_s == MOST_WAITING_S


def test_missing_models_are_named_and_offered(lesson, monkeypatch):
    monkeypatch.setattr(models, "is_downloaded", lambda name, *_: "pyannote" not in name)
    page = lesson.page("microphones")
    assert "Finding who speaks when: onnx-community/pyannote-segmentation-3.0, about 6 MB" in page
    assert "Fetch the models" in page
    assert "not on this computer" in lesson.app.teacher.post(f"{lesson.path}/microphones/on").text
    monkeypatch.setattr(models, "find_spec", lambda name: None)
    assert "extra, which is not installed" in lesson.page("microphones")
