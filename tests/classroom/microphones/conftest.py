import re
import time
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from groupwork.classroom.store.database import new_id
from groupwork.classroom.store.talk import StoredUtterance, add_heard, store_utterances, touch
from groupwork.recording.audio import RATE, read_audio
from groupwork.recording.diarisation import diarise
from groupwork.recording.segments import SpeakerModels

# Four synthetic voices plan an experiment with a pendulum. Each speaks once in the first four turns.
RECORDING = Path(files("groupwork.talk.listening").joinpath("demo", "Blue table.opus"))
VOICES = ["Amara", "Benedict", "Chiara", "Devendra"]
TOPIC = "Find out what changes the time that a pendulum takes to swing."


class Listened:
    """A lesson whose class has consented to microphones, driven by names."""

    def __init__(self, lesson):
        self.lesson, self.app, self.db = lesson, lesson.app, lesson.app.db
        lesson.post("microphones/consent", given="true")
        lesson.post("microphones/topic", topic=TOPIC)

    def turn_on(self):
        """The tables' links, by the name of the group."""
        page = self.lesson.post("microphones/on").text
        return dict(re.findall(r'<figcaption>(.*?)<.*?href="[^"]*?(/link/table/[\w-]+/)', page, re.S))

    def send(self, link, samples, at_s, device="phone"):
        """Send sound a second at a time, and return the last answer."""
        for second in range(len(samples) // RATE):
            query = {"device": device, "at": self.lesson.lesson.started_at + at_s + second}
            body = pcm(samples[second * RATE :][:RATE])
            answer = self.app.stranger.post(link + "sound", params=query, content=body)
        return answer

    def enrol(self, link, name, samples):
        return self.app.stranger.post(f"{link}voices/{self.lesson.students[name]}", content=pcm(samples))

    def wait(self, condition):
        deadline = time.monotonic() + 60
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        return found

    def heard_until(self, end_s, key="heard_until_s"):
        return self.wait(
            lambda: (talk := self.lesson.card("Group 1")["talk"]) and talk[key] >= end_s and talk
        )

    def talk(self, start_s, end_s, speakers=VOICES, known=VOICES, group="Group 1", **judged):
        """Store that the speakers took turns of four seconds, as if the speech models had said so."""
        ids, group_id = self.lesson.students, self.lesson.groups[group]
        judged = {
            "words": 10,
            "english": True,
            "code": "Contribute",
            "p_off_topic": 0,
            "p_hostile": 0,
        } | judged
        said = [
            StoredUtterance(new_id(), ids.get(speakers[turn % len(speakers)]), at_s, at_s + 4, **judged)
            for turn, at_s in enumerate(range(start_s, end_s, 5) if speakers else ())
        ]
        with self.db.write(edit=False) as connection:
            store_utterances(connection, group_id, said)
            add_heard(connection, group_id, [ids[name] for name in known], start_s, end_s)
            touch(connection, group_id, "listening")

    def on_disk(self, text):
        """Whether any file in the app's folder holds this text."""
        paths = (path for path in self.app.room.folder.rglob("*") if path.is_file())
        return any(text.encode() in path.read_bytes() for path in paths)


def pcm(samples):
    return (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


@pytest.fixture(scope="session", autouse=True)
def _smallest_whisper():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GROUPWORK_WHISPER", "openai/whisper-tiny")
        yield


@pytest.fixture
def listened(lesson):
    return Listened(lesson)


@pytest.fixture
def listen_to():
    return Listened


@pytest.fixture(scope="session")
def speech_models(_smallest_whisper):
    """Fetches the models if need be, as the app's button does."""
    from groupwork.classroom.microphones.models import SpeechModels

    models = SpeechModels()
    if models.missing():
        models.fetch()
    while models.fetching:
        time.sleep(0.1)
    assert models.failure is None


@pytest.fixture(scope="session")
def sound(speech_models):
    return read_audio(RECORDING)


@pytest.fixture(scope="session")
def turns(sound):
    """(name, start_s, end_s) of the first minute's turns, as found in the file as a whole."""
    found = diarise([sound[: 60 * RATE]], SpeakerModels(), speakers=4).turns
    names = dict(zip(dict.fromkeys(turn.speaker for turn in found), VOICES, strict=True))
    return [(names[speaker], start_s, end_s) for speaker, start_s, end_s in found]


@pytest.fixture(scope="session")
def sentences(sound, turns):
    """Each voice's longest turn in the second half of that minute."""
    late = sorted((turn for turn in turns if turn[1] > 25), key=lambda turn: turn[2] - turn[1])
    return {name: sound[round(start_s * RATE) : round(end_s * RATE)] for name, start_s, end_s in late}
