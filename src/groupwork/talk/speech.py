"""From one audio track for each student to a transcript."""

from collections.abc import Collection
from pathlib import Path

import polars as pl

from groupwork.data.errors import Faults, InputError
from groupwork.data.transcript import RECORDINGS, UNCLEAR, UTTERANCES, Transcript, in_order
from groupwork.data.words import count
from groupwork.recording.audio import check_audio, read_audio
from groupwork.recording.tracks import find_tracks, mixed_recording, other_recordings, recording_folder
from groupwork.recording.voices import Voice, find_voices
from groupwork.recording.whisper import Whisper
from groupwork.talk.readers.transcript import Names


def check_tracks(folders: list[Path]) -> None:
    """Refuse at once every track whose header is unreadable or past a limit."""
    faults = Faults()
    for file in (file for folder in folders for file in find_tracks(folder).values()):
        with faults.gather():
            check_audio(file)
    faults.raise_any()


def transcribe(
    folder: Path, whisper: Whisper | None, names: Names | None = None, ignore: Collection[str] = ()
) -> Transcript:
    """Each student's utterances and, with `whisper`, the words of all but those in `ignore`.

    Speech in which Whisper finds no words stands as `UNCLEAR`. One track at a time is in memory.
    """
    files = find_tracks(folder)
    voices, notes = find_voices((student, read_audio(file)) for student, file in files.items())
    if not any(voice.spans for voice in voices):
        raise InputError(f"No speech was found on the tracks in {folder.name}. Check that they play.")
    notes += filter(None, [other_recordings(folder)])
    texts: dict[tuple[str, float], str] = {}
    if whisper:
        wanted = [voice for voice in voices if voice.spans and voice.student not in ignore]
        texts = _words(wanted, files, whisper)
        missed = list(texts.values()).count(UNCLEAR)
        unclear = f" It found none in {count(missed, 'utterance')}." if missed else ""
        notes.append(f"The words are a model's ({Path(whisper.name).name}), and some will be wrong.{unclear}")
        if whisper.language not in (whisper.asked, "en"):
            notes.append(
                f'{folder.name}: the language was heard as "{whisper.language}". If not, give --language.'
            )
    task = tuple((names or Names()).of(recording_folder(folder).name).values())
    said = [(*task, v.student, *span, texts.get((v.student, span[0]))) for v in voices for span in v.spans]
    earliest = min(voices, key=lambda voice: voice.start_s)
    media = (mixed_recording(folder) or files[earliest.student]).resolve().as_uri()
    return Transcript(
        "audio-tracks",
        in_order(pl.DataFrame(said, UTTERANCES, orient="row")),
        notes=tuple(notes),
        recordings=pl.DataFrame(
            [(*task, v.student, v.whole, media) for v in voices], RECORDINGS, orient="row"
        ),
    ).with_members(list(files))


def _words(voices: list[Voice], files: dict[str, Path], whisper: Whisper) -> dict[tuple[str, float], str]:
    """What each student said, by when they began."""
    keys = [(voice.student, start) for voice in voices for start, _ in voice.spans]
    clips = (clip for voice in voices for clip in voice.clips(read_audio(files[voice.student])))
    texts = whisper.transcribe(clips, [length for voice in voices for length in voice.clip_lengths])
    return {key: t if any(map(str.isalnum, t)) else UNCLEAR for key, t in zip(keys, texts, strict=True)}
