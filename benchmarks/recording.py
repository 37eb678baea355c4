"""Recordings: who spoke when and what they said, against Senko and faster-whisper.

The peers need an environment of their own, whose Python is named in $GROUPWORK_PEERS:

    python -m venv peers && peers/bin/pip install senko==0.2.2 faster-whisper==1.2.1 torch==2.13.0

Senko's wheel needs AVX-512; on other processors add `--no-binary senko`. Set $GROUPWORK_WORK to a folder to
keep the mixed meetings and the peers' answers between runs.
"""

import json
import os
import re
import subprocess
import tempfile
import time
import tracemalloc
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import synthetic_meeting
from measure import SHARED, run_parts, show
from mixed_meeting import meeting, neighbours, save_wav
from scipy.optimize import linear_sum_assignment

from groupwork.learning.pretrained import load_tokenizer
from groupwork.recording.audio import RATE, read_audio, stream_audio
from groupwork.recording.diarisation import assign_speakers, diarise
from groupwork.recording.live import LiveDiariser
from groupwork.recording.segments import SpeakerModels
from groupwork.recording.speakers.enrolment import voice_segments
from groupwork.recording.threads import thread_count
from groupwork.recording.tracks import diarise_tracks
from groupwork.recording.windows import windows
from groupwork.recording.words.whisper_weights import convert
from groupwork.talk.source import read_talk

_TEMPORARY = tempfile.TemporaryDirectory()
WORK = Path(os.environ.get("GROUPWORK_WORK", _TEMPORARY.name))
WHISPER = os.environ.get("GROUPWORK_WHISPER", "openai/whisper-base")
MEETINGS = 10
COLLAR = 25  # steps of 10 ms
CONDITIONS = {
    "adults, quiet": ("adults", 0),
    "children, quiet": ("children", 0),
    "adults, three other tables": ("adults", 3),
    "children, three other tables": ("children", 3),
}
models = cache(SpeakerModels)


def accuracy():
    """Diarisation error, and the mean error of a speaker's share of talk in points"""
    cases = {"real clips": [real(path.stem) for path in sorted((SHARED / "data/recordings").glob("*.flac"))]}
    cases |= {title: [mixed(*kind, seed) for seed in range(MEETINGS)] for title, kind in CONDITIONS.items()}
    trusted = {True: [], False: []}
    for title, recordings in cases.items():
        scores = {}
        for (path, said, samples), theirs in zip(recordings, peer([r[0] for r in recordings]), strict=True):
            segments = [s for window in windows(stream_audio(path)) for s in models().segments(*window)]
            voices = {name: voice_segments([sample], models()) for name, sample in samples.items()}
            ours = {
                "groupwork": assign_speakers(segments, 0, None, {}),
                "groupwork --speakers": assign_speakers(segments, 0, len({turn[0] for turn in said}), {}),
            }
            ours |= (
                {"groupwork --speakers --voices": assign_speakers(segments, 0, len(voices), voices)}
                if voices
                else {}
            )
            for name, found in ours.items():
                score = errors(said, found.turns, by_name=name.endswith("voices"))
                scores.setdefault(name, []).append(score)
                trusted[found.voices_distinct] += [score[2]] if voices else []
            for kind in ("raw", "merged"):
                scores.setdefault(f"Senko, {kind} segments", []).append(errors(said, theirs[kind]))
        for name, own in scores.items():
            show(f"{title}: {name}", summary(own))
    for distinct, own in trusted.items():
        figure = f"{len(own)} runs, share error {100 * np.mean(own or [np.nan]):.1f}"
        show(f"mixed meetings in which the voices were called {'' if distinct else 'not '}distinct", figure)


def live():
    """The same for `LiveDiariser`, with each voice enrolled and scored by name"""
    for title, kind in CONDITIONS.items():
        scores, cpu_s = [], 0.0
        for path, said, samples in (mixed(*kind, seed) for seed in range(MEETINGS)):
            table = LiveDiariser(models(), len(samples))
            for name, sample in samples.items():
                table.enrol(name, sample)
            seconds, started = read_audio(path).reshape(-1, RATE), time.process_time()
            turns = [turn for at_s, chunk in enumerate(seconds) for turn in table.feed(chunk, at_s)]
            cpu_s += (time.process_time() - started) / len(seconds) / MEETINGS
            scores.append(errors(said, turns, by_name=True))
        show(title, f"{summary(scores)} | {cpu_s:.4f} CPU s a second")


def visitors():
    """How much of a passing teacher's two sentences is given to the group of three, in quiet rooms"""
    given = {}
    for seed in range(MEETINGS):
        simulated = meeting(100 + seed, 90, speakers=3, teacher=True)
        segments = [s for window in windows([simulated.samples]) for s in models().segments(*window)]
        voices = {name: voice_segments([sample], models()) for name, sample in simulated.voices.items()}
        for name, known in {"nothing": (None, {}), "--speakers": (3, {}), "--voices": (None, voices)}.items():
            turns = assign_speakers(segments, 0, *known).turns
            spoken, visit = (grid(own, 9000).any(axis=0) for own in (turns, simulated.visit))
            given.setdefault(name, []).append(spoken[visit].mean())
    for name, shares in given.items():
        show(f"given {name}", f"{np.mean(shares):.0%}")


def silent():
    """How often a silent group is given the talk of one, two or three other tables"""
    for tables in (1, 2, 3):
        found = [diarise([neighbours(seed, tables)], models()).turns for seed in range(MEETINGS)]
        show(f"{tables} other tables", f"{sum(map(bool, found))} of {MEETINGS}")


def speed():
    """From file to turns and to words on all cores, and the word error rate, counting overlapped speech"""
    converted = WORK / Path(WHISPER).name
    if not converted.exists():
        convert(WHISPER, converted)
        load_tokenizer(WHISPER).save(str(converted / "tokenizer.json"))
    cases = [real("ami_es2004a"), mixed("children", 0, 0)]
    warm_up = real("ami_trn07")[0]
    theirs = run_peer([warm_up, *(path for path, *_ in cases)], "--whisper", converted)[1:]
    read_talk(warm_up, whisper=WHISPER)
    models()
    for (path, said, _), found in zip(cases, theirs, strict=True):
        started = time.perf_counter()
        diarise(stream_audio(path), models())
        compare(f"{path.stem}, turns", time.perf_counter() - started, found["diarisation_s"])
        started = time.perf_counter()  # Ours includes loading the models, and the peers' does not.
        texts = read_talk(path, whisper=WHISPER).utterances["text"]
        compare(f"{path.stem}, words", time.perf_counter() - started, found["seconds"])
        truth = " ".join(turn[3] or "" for turn in sorted(said, key=lambda turn: turn[1]))
        both = (" ".join(texts).replace("[unclear]", ""), "".join(word for word, *_ in found["words"]))
        show(
            "  word error rate: ours, theirs", "{:.3f}, {:.3f}".format(*(word_errors(truth, t) for t in both))
        )


def memory():
    """Seconds and peak megabytes of Python's arrays to diarise 3 and 30 minutes"""
    samples = meeting(200, 180).samples
    for times in (1, 10):
        tracemalloc.start()
        started = time.perf_counter()
        diarise((chunk for _ in range(times) for chunk in samples.reshape(-1, 5 * RATE)), models())
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        show(f"{3 * times} minutes", f"{time.perf_counter() - started:.1f} s | {peak / 1e6:.0f} MB")


def tracks():
    """Separate tracks of synthetic voices: speech given to the right student, and to one who was silent"""
    rooms = {
        "neighbours 10 to 18 dB down": {},
        "neighbours 5 to 9 dB down": {"leak_db": (5, 9)},
        "noise 12 dB below speech": {"noise_db": 12},
        "one student silent": {"weights": (4, 3, 2, 0)},
    }
    for title, room in rooms.items():
        simulated = synthetic_meeting.meeting(240, 11, **room)
        found, _ = diarise_tracks({name: [own] for name, own in simulated.tracks.items()}, models().segmenter)
        show(title, "{:.1%}, {:.1%}".format(*simulated.shares([t for track in found for t in track.turns])))


def real(name):
    """A real clip's WAV file, its (speaker, start_s, end_s, text) turns, and no voice samples."""
    source = SHARED / "data" / "recordings" / f"{name}.flac"
    said = pl.read_csv(source.with_suffix(".csv")).rows()
    return save_wav(WORK / f"{name}.wav", read_audio(source)), said, {}


def mixed(ages, tables, seed):
    simulated = meeting(seed + 10 * tables, children=ages == "children", tables=tables)
    return simulated.save(WORK / f"{ages}_{tables}_{seed}.wav"), simulated.said, simulated.voices


def peer(paths):
    kept = [path.with_suffix(".senko.json") for path in paths]
    return [json.loads(file.read_text()) for file in kept] if all(map(Path.exists, kept)) else run_peer(paths)


def run_peer(paths, *options):
    script = Path(__file__).with_name("recording_peers.py")
    command = [os.environ["GROUPWORK_PEERS"], script, "--threads", str(thread_count()), *options, *paths]
    subprocess.run(command, check=True)
    return [json.loads(p.with_suffix(".words.json" if options else ".senko.json").read_text()) for p in paths]


def compare(title, ours_s, theirs_s):
    show(
        f"{title}: ours, theirs, times faster", f"{ours_s:.2f} s, {theirs_s:.1f} s, {theirs_s / ours_s:.1f}x"
    )


def grid(turns, steps, names=None):
    """(speakers, steps of 10 ms): who is speaking."""
    names = names or list(dict.fromkeys(turn[0] for turn in turns))
    speaking = np.zeros((max(len(names), 1), steps), bool)
    for name, start_s, end_s, *_ in turns:
        speaking[names.index(name), round(start_s * 100) : round(end_s * 100)] = True
    return speaking


def errors(said, found, by_name=False):
    """Steps of diarisation error, steps of true speech, and the mean error of the true speakers' shares.

    Overlaps are scored, and 0.25 s either side of each true boundary is not. Unless `by_name`, the found
    speakers are matched to the true ones in the way that makes the error least.
    """
    steps = round(max(turn[2] for turn in [*said, *found]) * 100) + 1
    names = list(dict.fromkeys(turn[0] for turn in [*said, *found])) if by_name else None
    true, given, scored = grid(said, steps, names), grid(found, steps, names), np.ones(steps, bool)
    for boundary in (round(time_s * 100) for turn in said for time_s in turn[1:3]):
        scored[max(0, boundary - COLLAR) : boundary + COLLAR] = False
    shared = true[:, scored].astype(float) @ given[:, scored].T
    i, j = np.diag_indices(len(true)) if by_name else linear_sum_assignment(-shared)
    wrong = np.maximum(true.sum(axis=0), given.sum(axis=0))[scored].sum() - shared[i, j].sum()
    shares = np.zeros(len(true))
    shares[i] = given.sum(axis=1)[j] / max(given.sum(), 1)
    share_errors = np.abs(shares - true.sum(axis=1) / true.sum())[true.any(axis=1)]
    return wrong, true[:, scored].sum(), share_errors.mean()


def summary(scores):
    wrong, speech, shares = np.array(scores).T
    return f"{wrong.sum() / speech.sum():.3f} | {100 * shares.mean():.1f}"


def word_errors(truth, heard):
    """The edit distance between two texts' words, as a share of the true words."""
    wanted, found = (re.findall(r"[a-z0-9']+", text.lower()) for text in (truth, heard))
    row = list(range(len(found) + 1))
    for i, word in enumerate(wanted, 1):
        above, row = row, [i]
        for j, other in enumerate(found):
            row.append(min(above[j] + (word != other), above[j + 1] + 1, row[j] + 1))
    return row[-1] / len(wanted)


if __name__ == "__main__":
    run_parts(accuracy, live, visitors, silent, speed, memory, tracks)
