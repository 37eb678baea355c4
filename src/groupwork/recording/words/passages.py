"""From a file and its turns to the words of each turn, with only a few windows of sound in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from groupwork.learning.jobs.parallel import progress
from groupwork.recording.audio import cut, stream_audio
from groupwork.recording.threads import single_threaded_numpy
from groupwork.recording.turns import Turn
from groupwork.recording.words.transcription import LONGEST_PASSAGE_S, Passage, Text, Transcriber

_MARGIN_S = 0.15
_LANGUAGE_SAMPLE_S = 10.0
_ENOUGH_FOR_LANGUAGE_S = 3.0


@dataclass
class _Stretch:
    """A part of the file that holds one turn, or several that overlap, by their positions."""

    start_s: float
    end_s: float
    language: str
    turns: list[int]


@single_threaded_numpy()
def transcribe_turns(path: Path, turns: Sequence[Turn], transcriber: Transcriber) -> list[Text]:
    """A text for each turn. Turns come in order of start. Each speaker is written in their own language."""
    stretches = _stretches(turns, _speaker_languages(path, turns, transcriber))
    sounds = cut(stream_audio(path), [(stretch.start_s, stretch.end_s) for stretch in stretches])
    passages = (
        Passage(
            samples,
            [(turns[i].start_s - stretch.start_s, turns[i].end_s - stretch.start_s) for i in stretch.turns],
            stretch.language,
        )
        for stretch, samples in zip(stretches, sounds, strict=True)
    )
    return transcriber.transcribe_passages(progress(passages, len(stretches), f"Words of {path.name}"))


def _speaker_languages(path: Path, turns: Sequence[Turn], transcriber: Transcriber) -> dict[str, str]:
    """Each speaker's language, from their longest turns. One who says little has that of who says most."""
    chosen, seconds = [], dict.fromkeys((turn.speaker for turn in turns), 0.0)
    for turn in sorted(turns, key=lambda turn: turn.start_s - turn.end_s):
        if seconds[turn.speaker] < _LANGUAGE_SAMPLE_S:
            chosen.append(turn)
        seconds[turn.speaker] += turn.end_s - turn.start_s
    chosen.sort(key=lambda turn: turn.start_s)
    clips = list(cut(stream_audio(path), [(turn.start_s, turn.end_s) for turn in chosen]))
    languages: dict[str, str] = {}
    for speaker in sorted(seconds, key=seconds.__getitem__, reverse=True):
        main = next(iter(languages.values()), "en")
        own = np.concatenate(
            [clip for clip, turn in zip(clips, chosen, strict=True) if turn.speaker == speaker]
        )
        enough = seconds[speaker] >= _ENOUGH_FOR_LANGUAGE_S
        languages[speaker] = transcriber.detect_language(own, main) if enough else main
    return languages


def _stretches(turns: Sequence[Turn], languages: dict[str, str]) -> list[_Stretch]:
    """Overlapping turns share a stretch, so that no word is cut in two or written twice."""
    stretches: list[_Stretch] = []
    for i, turn in enumerate(turns):
        start_s, end_s = max(0, turn.start_s - _MARGIN_S), turn.end_s + _MARGIN_S
        last, language = stretches[-1] if stretches else None, languages[turn.speaker]
        if last and start_s < last.end_s and last.language == language:
            if end_s - last.start_s <= LONGEST_PASSAGE_S:
                last.end_s = max(last.end_s, end_s)
                last.turns.append(i)
                continue
            start_s = last.end_s
        stretches.append(_Stretch(max(start_s, last.start_s if last else 0), end_s, language, [i]))
    return stretches
