"""Hearing a whole sound file: who spoke when, their words, and a sample of each voice."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from groupwork.classroom.microphones.models import SpeechModels
from groupwork.data.errors import InputError
from groupwork.recording.audio import RATE, Samples, stream_audio
from groupwork.recording.diarisation import diarise
from groupwork.recording.excerpts import mp3_excerpts, sample_spans
from groupwork.recording.turns import MAX_SPEAKERS, Turn
from groupwork.recording.words.passages import transcribe_turns
from groupwork.recording.words.transcription import Passage, Text, Whisper

# Finding who spoke is about this share of the work on a recording.
_DIARISATION_SHARE = 0.1


class HeardFile(NamedTuple):
    """What a file held. `samples` has an MP3 of each voice."""

    said: list[tuple[Turn, Text]]
    samples: dict[str, bytes]
    duration_s: float
    voices_distinct: bool


def hear_file(
    path: Path, models: SpeechModels, students: int, duration_s: float, advance: Callable[[float], None]
) -> HeardFile:
    """Hear a table of so many `students`. `advance` gets each further share of the work that is done."""

    def chunks() -> Iterator[Samples]:
        for chunk in stream_audio(path):
            advance(_DIARISATION_SHARE * len(chunk) / RATE / (duration_s or 3600))
            yield chunk

    # One voice more than there are students leaves room for the teacher's.
    found = diarise(chunks(), models.speakers, min(students + 1, MAX_SPEAKERS))
    if found.problem:
        raise InputError(found.problem)
    share_of_a_turn = (1 - _DIARISATION_SHARE) / len(found.turns)
    whisper = _ReportingWhisper(models.recording_whisper, lambda turns: advance(share_of_a_turn * turns))
    said = list(zip(found.turns, transcribe_turns(path, found.turns, whisper), strict=True))
    spans = sample_spans(found.turns)
    samples = dict(zip(spans, mp3_excerpts(path, list(spans.values())), strict=True))
    return HeardFile(said, samples, found.duration_s, found.voices_distinct)


class _ReportingWhisper(Whisper):
    """A Whisper that calls `report` with the number of turns in each passage that it has been given."""

    def __init__(self, name: str, report: Callable[[int], None]) -> None:
        super().__init__(name)
        self._report = report

    def transcribe_passages(self, passages: Iterable[Passage]) -> list[Text]:
        def reported() -> Iterator[Passage]:
            for passage in passages:
                yield passage
                self._report(len(passage.spans))

        return super().transcribe_passages(reported())
