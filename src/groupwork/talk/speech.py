"""From sound to a transcript: the one place in talk where the speech models run."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.study import MEMBERS
from groupwork.data.transcript import AUDIO, RECORDINGS, UNCLEAR, UTTERANCES, Transcript, in_order
from groupwork.data.words import clock, count, listing, normalise_name
from groupwork.learning.jobs.parallel import progress
from groupwork.recording.audio import CHUNK_S, check_audio, stream_audio
from groupwork.recording.diarisation import NO_SPEECH, diarise
from groupwork.recording.embedding import load_speaker_encoder
from groupwork.recording.folders import mixed_recording, other_recordings
from groupwork.recording.segments import Segment, SpeakerModels
from groupwork.recording.speakers.enrolment import voice_segments
from groupwork.recording.speakers.naming import names_from_transcript
from groupwork.recording.tracks import diarise_tracks
from groupwork.recording.turns import Turn, placeholder
from groupwork.recording.words.passages import transcribe_turns
from groupwork.recording.words.transcription import WHISPER, Text, Whisper
from groupwork.talk.readers.sounds import Sound

_LONGEST_SAMPLE_S = 60


@dataclass(frozen=True, eq=False)
class SpeechPipeline:
    """The settings of `read_talk` that concern sound. Each model loads when it is first needed.

    `ignore` has normalised names, whose speech needs no words.
    """

    words: bool = True
    whisper: str | None = None
    language: str | None = None
    speakers: int | None = None
    speaker_model: str | Path | None = None
    members: Sequence[str] = ()
    ignore: Collection[str] = ()

    def transcribe(self, sound: Sound) -> Transcript:
        """A task's utterances. Speech in which Whisper finds no words stands as `UNCLEAR`."""
        if self.words:
            _ = self._transcriber  # A wrong name or language is refused before the long work.
        return self._from_tracks(sound) if sound.tracks else self._from_recording(sound)

    @cached_property
    def _models(self) -> SpeakerModels:
        return SpeakerModels(encoder=load_speaker_encoder(self.speaker_model))

    @cached_property
    def _transcriber(self) -> Whisper:
        return Whisper(self.whisper or WHISPER, self.language)

    def _from_recording(self, sound: Sound) -> Transcript:
        path, voices = sound.path, {name: self._voice(file) for name, file in sound.voices.items()}
        chunks = int(check_audio(path).duration_s / CHUNK_S) + 1
        visitors = sum(normalise_name(name) in self.ignore for name in voices)
        found = diarise(
            progress(stream_audio(path), chunks, f"Who spoke in {path.name}"),
            self._models,
            self.speakers and self.speakers + visitors,
            voices,
        )
        renamed = names_from_transcript(found.turns, sound.named_turns)
        turns = [turn._replace(speaker=renamed.get(turn.speaker, turn.speaker)) for turn in found.turns]
        texts = transcribe_turns(path, turns, self._transcriber) if self.words and turns else []
        problem = found.problem or (NO_SPEECH if texts and not any(text for text, _ in texts) else None)
        if problem:
            empty = _transcript("recording", sound, [], [], [], path, found.duration_s)
            return replace(
                empty, audio=empty.audio.with_columns(problem=pl.lit(problem), voices_distinct=False)
            )
        speakers = list(dict.fromkeys(turn.speaker for turn in turns))
        unnamed = [name for name in speakers if name not in (*voices, *renamed.values())]
        members, notes = self._members(sound, speakers, unnamed), self._word_notes(path, texts)
        if unnamed and self.members:
            notes.append(
                f"{path.name}: {listing(self.members)} could not be matched to voices without --voices."
            )
        if found.outside_s >= 10:
            notes.append(f"{path.name}: {clock(found.outside_s)} of talk from beyond the group was left out.")
        if not found.voices_distinct:
            notes.append(f"{path.name}: the voices could not be told apart reliably.")
        transcript = _transcript("recording", sound, turns, texts, members, path, found.duration_s)
        named = set(members) <= {*voices, *renamed.values()}
        audio = transcript.audio.with_columns(voices_distinct=found.voices_distinct, named=named)
        return replace(transcript, audio=audio, notes=tuple(notes))

    def _members(self, sound: Sound, speakers: list[str], unnamed: list[str]) -> list[str]:
        """The speakers, and those who were there but were not heard."""
        # While a voice has no name, any student who was not matched may be that voice.
        members = list(
            dict.fromkeys([*speakers, *(sound.voices if sound.own_voices and not unnamed else ())])
        )
        present = sum(normalise_name(name) not in self.ignore for name in members)
        if not unnamed:
            return members
        free = (name for number in range(1, 100) if (name := placeholder(number)) not in members)
        return [*members, *(next(free) for _ in range(max(self.speakers or 0, len(self.members)) - present))]

    def _voice(self, file: Path) -> list[Segment]:
        chunks = zip(stream_audio(file), range(round(_LONGEST_SAMPLE_S / CHUNK_S)), strict=False)
        if segments := voice_segments((chunk for chunk, _ in chunks), self._models):
            return segments
        raise InputError(f"No speech was found in {file.name}. Record a sentence or two of that voice.")

    def _from_tracks(self, sound: Sound) -> Transcript:
        files, folder = sound.tracks, sound.path
        tracks, notes = diarise_tracks(
            {s: stream_audio(file) for s, file in files.items()}, self._models.segmenter
        )
        earliest = min(tracks, key=lambda track: track.start_s)
        media, duration_s = mixed_recording(folder) or files[earliest.student], max(t.end_s for t in tracks)
        turns, texts = [turn for track in tracks for turn in track.turns], []
        if not turns:
            empty = _transcript("audio-tracks", sound, [], [], [], media, duration_s)
            problem = pl.lit("No speech was found on the tracks. Check that they play.")
            return replace(empty, audio=empty.audio.with_columns(problem=problem, voices_distinct=False))
        for track in tracks if self.words else ():
            own = [Turn(name, start - track.start_s, end - track.start_s) for name, start, end in track.turns]
            if own and normalise_name(track.student) not in self.ignore:
                texts += transcribe_turns(files[track.student], own, self._transcriber)
            else:
                texts += [Text(UNCLEAR, "")] * len(own)
        notes += [*filter(None, [other_recordings(folder)]), *self._word_notes(folder, texts)]
        rows = [(sound.group, sound.task, t.student, t.whole, media.resolve().as_uri()) for t in tracks]
        return replace(
            _transcript("audio-tracks", sound, turns, texts, list(files), media, duration_s),
            notes=tuple(notes),
            recordings=pl.DataFrame(rows, RECORDINGS, orient="row"),
        )

    def _word_notes(self, path: Path, texts: list[Text]) -> list[str]:
        if not texts:
            return []
        missed = sum(not text for text, _ in texts)
        unclear = f" It found none in {count(missed, 'utterance')}." if missed else ""
        model = Path(self._transcriber.name).name
        notes = [f"The words are a model's ({model}), and some will be wrong.{unclear}"]
        if not self.language and (languages := _languages(texts)) not in ([], ["en"]):
            heard = listing(f'"{language}"' for language in languages)
            notes.append(f"{path.name}: the language was heard as {heard}. If not, give --language.")
        return notes


def _languages(texts: list[Text]) -> list[str]:
    """The languages heard, starting with the one in which most was said."""
    letters: Counter[str] = Counter()
    for text, language in texts:
        letters[language] += len(text)
    return [language for language, number in letters.most_common() if language and number]


def _transcript(
    kind: str,
    sound: Sound,
    turns: list[Turn],
    texts: list[Text],
    members: list[str],
    media: Path,
    duration_s: float,
) -> Transcript:
    """One task's transcript, in which `texts` is empty if no words were asked for."""
    task = (sound.group, sound.task)
    words: list[str | None] = [text or UNCLEAR for text, _ in texts]
    rows = [(*task, *turn, text) for turn, text in zip_longest(turns, words)]
    audio = (*task, str(media.resolve()), duration_s, next(iter(_languages(texts)), None), True, True, None)
    present = pl.DataFrame([(*task, name) for name in members], ["group", "task", "student"], orient="row")
    recordings = [(*task, name, True, media.resolve().as_uri()) for name in members]
    return Transcript(
        kind,
        in_order(pl.DataFrame(rows, UTTERANCES, orient="row")),
        pl.concat([pl.DataFrame(schema=MEMBERS), present.cast(pl.String)], how="diagonal"),
        recordings=pl.DataFrame(recordings, RECORDINGS, orient="row"),
        audio=pl.DataFrame([audio], AUDIO, orient="row"),
    )
