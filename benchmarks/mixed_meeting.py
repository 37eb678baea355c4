"""Simulated meetings at one table microphone: real people's read sentences, mixed in a simulated room.

`meeting` makes a whole one from the corpus `voices`. `record` puts any timed clips into a room, for
meetings with a script of their own.
"""

import wave
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
import pyroomacoustics
from measure import SHARED
from scipy.signal import lfilter, oaconvolve

from groupwork.recording.audio import RATE, read_audio

VOICES = SHARED / "data" / "voices"
TEACHER = "Teacher"
POSTURES = 3  # Each speaker moves between this many places, about 10 cm apart.


@dataclass
class Meeting:
    """`said` has (speaker, start_s, end_s, text). `voices` has two other sentences of each, at the table.

    `visit` has the spans of a passing teacher.
    """

    samples: np.ndarray
    said: list
    voices: dict
    visit: list

    def save(self, path):
        return save_wav(path, self.samples)


def save_wav(path, samples):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())
    return path


def meeting(seed, seconds=120, *, children=True, tables=0, speakers=4, teacher=False, split="test"):
    """A group with unequal shares of talk, and `tables` other groups talking 3 to 4.5 m away.

    The splits "tune" and "test" share no voices and no rooms. With `teacher`, an adult says two sentences
    from 1.5 m away, which are not in `said`.
    """
    rng = np.random.default_rng([seed, children, split == "test"])
    people = rng.permutation(_people(children, split))
    group, others = list(people[:speakers]), people[speakers:]
    clips = _conversation(rng, group, seconds)
    background = [_conversation(rng, rng.choice(others, 2, replace=False), seconds) for _ in range(tables)]
    visit = []
    if teacher:
        adult = rng.choice([name for name in _people(False, split) if name not in group])
        clips, visit = _interrupted(clips, _sentences(adult)[:2], seconds)
    room = Room(rng, group, tables)
    voices = {}
    for who in group:
        introduction = np.concatenate([np.pad(clip, (0, RATE // 4)) for clip, _ in _sentences(who)[:2]])
        voices[who] = room.record([(who, 0.2, introduction)], len(introduction) / RATE + 0.3, background)
    return Meeting(room.record([*clips, *visit], seconds, background), _spans(clips), voices, _spans(visit))


def neighbours(seed, tables, seconds=60):
    """What a silent group's microphone hears of `tables` other groups of children."""
    rng = np.random.default_rng(seed)
    pairs = rng.choice(_people(True, "test"), (tables, 2), replace=False)
    return Room(rng, [], tables).record([], seconds, [_conversation(rng, pair, seconds) for pair in pairs])


def _spans(clips):
    return [(who, start, start + len(clip) / RATE, *text) for who, start, clip, *text in clips]


def record(clips, seconds, seed=0, background=()):
    """(speaker, start_s, samples) clips as a table microphone hears them. `background` has a list a table."""
    speakers = list(dict.fromkeys(who for who, *_ in clips))
    return Room(np.random.default_rng(seed), speakers, len(background)).record(clips, seconds, background)


class Room:
    """A classroom with 0.4 to 0.6 s of echo, and speakers 0.4 to 0.7 m from the microphone."""

    def __init__(self, rng, speakers, tables):
        self.rng, size = rng, [rng.uniform(9.5, 11), rng.uniform(7, 9), rng.uniform(2.8, 3.4)]
        absorption, _ = pyroomacoustics.inverse_sabine(rng.uniform(0.4, 0.6), size)
        room = pyroomacoustics.ShoeBox(
            size, RATE, materials=pyroomacoustics.Material(absorption), max_order=24
        )
        microphone = np.array([rng.uniform(2, 4.5), rng.uniform(2, 2.4), 0.8])
        room.add_microphone(microphone)

        def place(distance, angle, height=0.3):
            return microphone + np.array([distance * np.cos(angle), distance * np.sin(angle), height])

        places = {TEACHER: [place(1.5, rng.uniform(0, 6.3), 0.8)]}
        for seat, who in enumerate(speakers):
            mouth = place(np.sqrt(rng.uniform(0.4, 0.7) ** 2 - 0.3**2), 2 * np.pi * seat / len(speakers))
            places[who] = list(mouth + rng.normal(0, 0.04, (POSTURES, 3)))
        for table in range(tables):
            places[table] = [place(rng.uniform(3, 4.5), rng.uniform(0, np.pi / 2)) for _ in range(2)]
        for position in (position for own in places.values() for position in own):
            room.add_source(position)
        room.compute_rir()
        responses = iter(room.rir[0])
        self.responses = {who: [next(responses) for _ in own] for who, own in places.items()}
        self.loudness_db = {who: rng.uniform(-2, 2) for who in places}

    def record(self, clips, seconds, background=()):
        """The microphone's samples, with a steady noise about 35 dB below the speech."""
        length = round(seconds * RATE)
        mixed = lfilter([0.44], [1, -0.9], self.rng.standard_normal(length)) * 0.0007
        distant = [(table, *clip[1:]) for table, own in enumerate(background) for clip in own]
        for who, start_s, clip, *_ in [*clips, *distant]:
            response = self.responses[who][self.rng.integers(len(self.responses[who]))]
            gain = 0.02 / clip.std() * 10 ** ((self.loudness_db[who] + self.rng.uniform(-2, 2)) / 20)
            part = mixed[round(start_s * RATE) :][: len(clip) + len(response) - 1]
            part += gain * oaconvolve(clip, response)[: len(part)]
        return mixed.astype(np.float32)


def _conversation(rng, group, seconds):
    """(speaker, start_s, samples, text): turns of a sentence or two, a fifth of which overlap the last."""
    shares = rng.dirichlet(np.full(len(group), 3.0)) * 0.8 + 0.2 / len(group)
    used, free = dict.fromkeys(group, 0), dict.fromkeys(group, 0.0)
    clips, now = [], 0.5
    while True:
        who = str(rng.choice(group, p=shares))
        gap = -rng.uniform(0.3, 1.0) if rng.random() < 0.2 else 0.15 + rng.exponential(0.7)
        for _ in range(1 + (rng.random() < 0.25)):
            own = _sentences(who)[2:]
            clip, text = own[used[who] % len(own)]
            start = max(now + gap, free[who] + 0.2)
            if start + len(clip) / RATE > seconds - 0.5:
                return clips
            clips.append((who, start, clip, text))
            used[who], free[who], gap = used[who] + 1, start + len(clip) / RATE, 0.2
            now = max(now, free[who])


def _interrupted(clips, sentences, seconds):
    """The group's clips without those that the teacher's visit displaces, and the teacher's."""
    visit, now = [], seconds / 2
    for clip, _ in sentences:
        visit.append((TEACHER, now, clip))
        now += len(clip) / RATE + 0.3
    return [c for c in clips if c[1] > now or c[1] + len(c[2]) / RATE < seconds / 2], visit


@cache
def _table():
    return pl.read_csv(VOICES / "sentences.csv")


def _people(children, split):
    names = _table().filter((pl.col("age") < 18) == children)["speaker"].unique().sort().to_list()
    return names[split == "test" :: 2]


@cache
def _sentences(speaker):
    samples = read_audio(VOICES / f"{speaker}.opus")
    rows = _table().filter(speaker=str(speaker)).select("start_s", "end_s", "text").rows()
    return [(samples[round(start * RATE) : round(end * RATE)], text) for start, end, text in rows]
