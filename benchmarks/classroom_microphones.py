"""The part `microphones` of classroom.py: mixed meetings streamed to the real server, beside taps.

Each table is an HTTP client that sends a second of sound at a time, as its page does. Its sound is a meeting
of four children's voices with three other tables talking, from `mixed_meeting.py`.
"""

import argparse
import http.client
import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import numpy as np
import psutil
from classroom_load import WATCH_CARDS, ask, new_class, new_lesson, new_room, new_tap, observer_path, serving
from joblib import Memory
from measure import show
from mixed_meeting import meeting

from groupwork.classroom.microphones.models import SpeechModels
from groupwork.classroom.store import links, microphones
from groupwork.classroom.table_talk import read_table_talk
from groupwork.recording.audio import RATE

# A longer run plays each table's meeting again from its start.
MEETING_S = 300
SENTENCE_S = 5
# Notes how far each card has heard, and how far it has words, as the next frame is drawn.
WATCH_TALK = """() => {
  window.heard = [];
  new MutationObserver((changes) => {
    const rows = changes.map(({ target }) => [
      target.closest(".card").querySelector(".name").textContent,
      Number(target.dataset.heard),
      Number(target.dataset.words),
    ]);
    requestAnimationFrame(() => heard.push(...rows.map((row) => [...row, Date.now() / 1000])));
  }).observe(document.body, { subtree: true, attributeFilter: ["data-heard"] });
}"""


def table_sound(seed, seconds, split):
    """A table's 16-bit samples, each student's first sentence, and (student, start_s, end_s) of its talk."""
    mixed = meeting(seed, seconds, tables=3, split=split)

    def pcm(samples):
        return (samples.clip(-1, 1) * 32767).astype("<i2")

    said = [(list(mixed.voices).index(who), start_s, end_s) for who, start_s, end_s, *_ in mixed.said]
    return pcm(mixed.samples), [pcm(own[: SENTENCE_S * RATE]) for own in mixed.voices.values()], said


def fetch_models():
    """The server takes no sound until the speech models are on this computer."""
    models = SpeechModels()
    models.fetch()
    while models.fetching:
        time.sleep(0.5)
    if models.failure:
        raise SystemExit(models.failure)


def post(connection, path, samples):
    connection.request("POST", path, samples.tobytes())
    response = connection.getresponse()
    response.read()
    return response.status == 204


def stream(port, path, samples, sound_at, clock_at, seconds, speed):
    """Sends sound that is dated from `sound_at`, from the time `clock_at` on, and polls as the page does."""
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        for second in range(seconds):
            time.sleep(max(0, clock_at + (second + 1) / speed - time.time()))
            chunk = samples[second * RATE % len(samples) :][:RATE]
            assert post(connection, f"{path}sound?device=phone&at={sound_at + second}", chunk)
            if second % round(3 * speed) == 0:
                ask(connection, path + "time")
                ask(connection, path + "state")


def tap(port, path, group, until):
    """Taps twice a second, and returns when each tap was due."""
    rng, made = np.random.default_rng(0), [time.time()]
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        while made[-1] < until:
            time.sleep(max(0, made[-1] - time.time()))
            ask(connection, path + "taps", [new_tap(group, rng)])
            made.append(made[-1] + 0.5)
    return made[:-1]


def lags(ends_s, shown, started_at):
    """For each time in the sound, the seconds until the board had it. `shown` has (up to when, at)."""
    return [next((at for s, at in shown if s >= end_s), np.inf) - started_at - end_s for end_s in ends_s]


def share_errors(talk, said):
    """Each student's share on the board against the truth. A board that shows none is taken to say equal."""
    truth = np.bincount([who for who, *_ in said], [end_s - start_s for _, start_s, end_s in said], 4)
    participation = talk and talk.discussion.participation
    if not participation:
        return np.abs(0.25 - truth / truth.sum()), False
    shares = {speaker.student: speaker.share for speaker in participation.speakers}
    return np.abs([shares.get(student.name, 0) for student in talk.group.members] - truth / truth.sum()), True


def run(tables, minutes, speed, sounds):
    from playwright.sync_api import sync_playwright

    seconds = round(60 * minutes)
    with new_room() as db:
        # The last group has no microphone, and is tapped. Sound that is sent early is dated in the past.
        lesson = new_lesson(db, new_class(db, tables + 1), 1 if speed == 1 else seconds + 10)
        *groups, tapped = lesson.groups.values()
        microphones.set_consent(db, lesson.students.values(), given=True)
        microphones.store_settings(db, lesson, microphones.Settings(True, "Read these sentences aloud."))
        tokens = [links.issue(db, "table", 86_400, activity_id=lesson.id, group_id=g.id) for g in groups]
        paths, observer = (
            [links.link_path("table", token) for token in tokens],
            observer_path(db, lesson, tapped),
        )
        with serving(db) as (server, sign_in), sync_playwright() as playwright:
            port, process = urlsplit(sign_in).port, psutil.Process(server.pid)
            with httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=600) as client:
                enrolled = [
                    client.post(f"{path}voices/{student.id}", content=sentence.tobytes()).is_success
                    for group, path, (_, sentences, _) in zip(groups, paths, sounds, strict=True)
                    for student, sentence in zip(group.members, sentences, strict=True)
                ]
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(sign_in)
            page.goto(f"http://127.0.0.1:{port}/activities/{lesson.id}/board")
            page.wait_for_function("() => document.querySelector('.card')")
            page.evaluate(WATCH_CARDS)
            page.evaluate(WATCH_TALK)
            now, cpu_s, memory_mb = time.time(), sum(process.cpu_times()[:2]), []
            # Tables do not start in the same instant.
            clock_at = now + 5 * np.arange(tables) / tables / speed
            sound_at = clock_at if speed == 1 else [lesson.started_at + 1] * tables
            with ThreadPoolExecutor(tables + 1) as pool:
                streams = [
                    pool.submit(stream, port, path, samples, dated, sent, seconds, speed)
                    for path, (samples, *_), dated, sent in zip(
                        paths, sounds, sound_at, clock_at, strict=True
                    )
                ]
                tapping = pool.submit(tap, port, observer, tapped, now + seconds / speed)
                while not all(own.done() for own in streams):
                    time.sleep(0.5)
                    memory_mb.append(process.memory_info().rss / 1e6)
                cores = (sum(process.cpu_times()[:2]) - cpu_s) / (time.time() - now)
                made = [own.result() for own in (*streams, tapping)][-1]
            page.wait_for_timeout(8000)
            shown, heard = page.evaluate("shown"), page.evaluate("heard")
        talks = [read_table_talk(db, lesson, group) for group in groups]

    lag, words_lag, errors, with_shares = [], [], [], 0
    for group, talk, (samples, _, said), dated in zip(groups, talks, sounds, sound_at, strict=True):
        repeats = range(0, seconds, len(samples) // RATE)
        said = [(who, a + t, min(b + t, seconds)) for t in repeats for who, a, b in said if a + t < seconds]
        own = [row[1:] for row in heard if row[0] == group.name]
        ends_s = [dated - lesson.started_at + end_s - 0.01 for *_, end_s in said]
        lag += lags(ends_s, [(s, at) for s, _, at in own], lesson.started_at)
        ends_s = [u.end_s - 0.01 for u in talk.stored if u.words is not None] if talk else []
        words_lag += lags(ends_s, [(s, at) for _, s, at in own], lesson.started_at)
        error, has_shares = share_errors(talk, said)
        errors, with_shares = [*errors, *error], with_shares + has_shares
    taps = [(count, at) for name, count, at in shown if name == tapped.name]
    delays = [next(at for count, at in taps if count > n) - due for n, due in enumerate(made)]
    transcribed = [talk.transcribed_share if talk else 0 for talk in talks]

    def p95(values):
        found = np.percentile(values, 95, method="higher") if speed == 1 and values else np.inf
        return round(float(found), 3) if np.isfinite(found) else None

    return {
        "tables": tables,
        "minutes": minutes,
        "speed": speed,
        "lag_p95_s": p95(lag),
        "words_lag_p95_s": p95(words_lag),
        "share_error": round(float(np.mean(errors)), 4),
        "tables_with_shares": with_shares,
        "voices_learned": round(float(np.mean(enrolled)), 3),
        "sound_heard": round(sum(talk.heard_s for talk in talks if talk) / (tables * seconds), 3),
        "talk_transcribed": round(float(np.mean(transcribed)), 3),
        "talk_transcribed_least": round(min(transcribed), 3),
        "tap_p95_ms": round(1e3 * float(np.percentile(delays, 95))),
        "server_cores": round(cores, 2),
        "memory_mb_by_fifth": [round(float(np.median(part))) for part in np.array_split(memory_mb, 5)],
    }


def main(arguments):
    parser = argparse.ArgumentParser("classroom.py microphones", description=__doc__)
    parser.add_argument("--tables", type=int, default=8)
    parser.add_argument("--minutes", type=float, default=2, help="of sound at each table")
    parser.add_argument("--speed", type=float, default=1, help="times real time; above 1, lags are not given")
    parser.add_argument("--split", default="test", choices=["tune", "test"], help="whose voices and rooms")
    parser.add_argument(
        "--keep", type=Path, help="a folder in which mixed meetings are kept for the next run"
    )
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args(arguments)
    fetch_models()
    mix, seconds = (
        Memory(options.keep, verbose=0).cache(table_sound),
        min(round(60 * options.minutes), MEETING_S),
    )
    sounds = [mix(seed, seconds, options.split) for seed in range(options.tables)]
    figures = run(options.tables, options.minutes, options.speed, sounds)
    if options.json:
        print(json.dumps(figures))
    else:
        for name, figure in figures.items():
            show(name, figure)
