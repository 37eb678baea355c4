import io
import re
import tempfile
import wave
from importlib.resources import files

import pytest

from groupwork.classroom.microphones import models
from groupwork.learning.cache import cache_folder
from groupwork.recording.audio import RATE

QUARREL = files("groupwork.talk.listening").joinpath("demo", "Red table.csv").read_text()


def add(lesson, name, content, **fields):
    fields = {"group": lesson.groups["Group 1"], **fields}
    return lesson.app.teacher.post(f"{lesson.path}/recordings", data=fields, files={"file": (name, content)})


def heard(listened):
    """The address of the page on which the voices of the file just added are named."""
    listened.wait(lambda: '"busy":0' in listened.lesson.page("microphones/state"))
    page = listened.lesson.page("microphones")
    return re.search(r'href="([^"]+)">Name the voices', page)[1]


def wav(samples):
    with wave.open(content := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())
    return content.getvalue()


def test_a_recording_that_is_being_heard_is_deleted_when_the_app_stops(run_app, listen_to, sound, tmp_path):
    with run_app(tmp_path) as app:
        listen_to(lesson := app.start())
        add(lesson, "table.wav", wav(sound)).raise_for_status()
        assert list(app.room.scratch.iterdir())
    assert list(app.room.scratch.iterdir()) == []


def test_a_recording_is_heard_deleted_and_named(listened, lesson, sound, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    cache = cache_folder() / "encodings.sqlite"
    cached = cache.exists() and cache.read_bytes()
    add(lesson, "table.wav", wav(sound[: 28 * RATE]), start_min=2).raise_for_status()
    voices, teacher = heard(listened), lesson.app.teacher
    assert list(lesson.app.room.scratch.iterdir()) == []
    samples = re.findall(r'<audio[^>]*src="([^"]+)"', teacher.get(voices).text)
    assert len(teacher.get(samples[0]).content) > 3000
    assert "Say whose each voice is" in teacher.post(voices, data={"whose": ["outsider"]}).text
    whose = [lesson.students["Chiara"], lesson.students["Amara"], *["outsider"] * (len(samples) - 2)]
    teacher.post(voices, data={"whose": whose}).raise_for_status()
    talk = lesson.observed("Group 1").talk
    assert {talk.speaker(u) for u in talk.stored} == {"Chiara", "Amara"}
    assert talk.heard.tolist() == [[120, 148]]
    assert sum(u.words for u in talk.stored) > 20
    assert not listened.on_disk("swing take")
    assert list(temporary.iterdir()) == []
    assert (cache.exists() and cache.read_bytes()) == cached
    assert teacher.get(samples[0]).status_code == 404


def test_a_transcript_typed_in_later_makes_its_activity_and_keeps_only_quotes(app, listen_to, speech_models):
    lesson = app.start(size=3, ago_s=1)
    listened = listen_to(lesson)
    insult = "You are both stupid and useless and I hate this whole table."
    more = "".join(
        f"{name},{at},{at + 18},{insult}\n" for name, at in (("Abi", 122), ("Rex", 142), ("Dot", 162))
    )
    teacher = "Ms Okafor,181,184,Open your zeppelin books\n"
    for _ in range(2):  # The second replaces the first.
        add(lesson, "red.csv", QUARREL + more + teacher)
        whose = [*(lesson.students[name] for name in ("Amara", "Benedict", "Chiara")), "outsider"]
        app.teacher.post(heard(listened), data={"whose": whose}).raise_for_status()
    card = lesson.card("Group 1")
    assert lesson.lesson.ended_at - lesson.lesson.started_at == pytest.approx(184)
    assert (card["source"], card["level"] < 2) == ("talk", True)
    [moment] = card["talk"]["moments"]
    assert moment["kind"] == "hostile"
    stored = [row["text"] for row in app.db.rows("SELECT text FROM utterances ORDER BY start_s")]
    assert len(stored) == (QUARREL + more).count("\n") - 1
    assert list(filter(None, stored)) == [quote["words"] for quote in moment["quotes"]]
    assert not listened.on_disk("zeppelin")


def test_without_the_speech_extra_a_transcript_still_gives_shares(listened, lesson, monkeypatch):
    monkeypatch.setattr(models, "find_spec", lambda name: None)
    assert "extra" in add(lesson, "table.m4a", b"sound").text
    add(lesson, "red.csv", QUARREL)
    whose = [lesson.students[name] for name in ("Amara", "Benedict", "Chiara")]
    lesson.app.teacher.post(heard(listened), data={"whose": whose})
    card = lesson.card("Group 1")
    assert (card["level"], len(card["talk"]["shares"])) == (None, 4)


def test_files_that_cannot_be_used_say_why_and_are_gone(listened, lesson, speech_models):
    assert "table.wav" in add(lesson, "table.wav", b"not sound").json()["error"]
    add(lesson, "two.csv", "group,speaker,start,end,text\nA,Ann,0,1,Hi\nB,Bob,0,1,Hello\n")
    listened.wait(lambda: "one group in one task" in lesson.page("microphones"))
    lesson.set_student("Amara", unrecorded="on")
    lesson.move("Amara", "Group 2")
    assert "Amara sat in Group 1 and may not be recorded" in add(lesson, "red.csv", QUARREL).text
    assert list(lesson.app.room.scratch.iterdir()) == []
