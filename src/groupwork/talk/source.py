"""Read talk from transcripts, studies and sound.

Files are read first, with the core install alone. Only then is any sound transcribed, by `speech.py`.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from groupwork.data.errors import Faults, InputError, choose
from groupwork.data.pseudonyms import Pseudonyms
from groupwork.data.rubric import builtin_rubric
from groupwork.data.study import EVENTS, TASK, Study
from groupwork.data.transcript import UNKNOWN_SPEAKER, Transcript, study_transcript
from groupwork.data.words import listing, normalise_name
from groupwork.formats.study.source import File, as_paths
from groupwork.recording.audio import check_audio
from groupwork.recording.turns import MAX_SPEAKERS, Turn, is_placeholder
from groupwork.talk.readers.files import is_audio, talk_in
from groupwork.talk.readers.sounds import Sound, check_sounds, find_sounds, with_voices
from groupwork.talk.readers.spoken_study import read_spoken_study
from groupwork.talk.readers.transcript import Names, is_transcript, read_transcript

Talk = Transcript | Study | File | Sequence[File]


def read_talk(
    source: Talk,
    *,
    group: str | None = None,
    task: str | None = None,
    student: str | None = None,
    members: Sequence[str] = (),
    ignore: Sequence[str] = (),
    tiers: Sequence[str] = (),
    words: bool = True,
    whisper: str | None = None,
    language: str | None = None,
    speakers: int | None = None,
    voices: File | None = None,
    speaker_model: File | None = None,
    pseudonymise: bool = False,
) -> Transcript:
    """The talk in transcript files, a study, recordings, folders of tracks, or a folder of any of these.

    A recording of silence, music or noise is no error: its task has no utterances, and a `problem` in the
    result's `audio`. A transcript given with a recording of the same name only names its speakers.

    Args:
        source: What to read. Each file, or folder of tracks, is one group's task.
        group: The group, where a file does not say.
        task: The task, where a file does not say.
        student: The speaker, where a file does not say.
        members: Students who were there, so that one who never spoke is seen.
        ignore: Speakers to leave out, such as the teacher.
        tiers: The ELAN tiers that hold speech.
        words: If false, sound gives only who spoke when, which is far quicker.
        whisper: A Whisper model's name or folder.
        language: The language spoken, such as "de". By default, as heard.
        speakers: How many sat at the table in each recording.
        voices: A folder with a few seconds of each voice, in files named after the students.
        speaker_model: An ONNX speaker model to use in place of the built-in one.
        pseudonymise: Replace the names of groups, tasks and speakers.

    Returns:
        The utterances, which `participation` and `predict` take in place of a path.

    Example:
        >>> talk.predict(talk.read_talk("group 3.vtt", ignore=["Ms Okafor"]))
    """
    members, ignore, tiers = ([n] if isinstance(n, str) else n for n in (members, ignore, tiers))
    if speakers is not None and not 1 <= speakers <= MAX_SPEAKERS:
        raise InputError(f"--speakers must be from 1 to {MAX_SPEAKERS}, not {speakers}.")
    if isinstance(source, Study):
        source = _of_study(source)
    elif not isinstance(source, Transcript):
        read, sounds, notes = _read_files(as_paths(source), Names(group, task, student, tiers))
        if sounds:
            from groupwork.talk.speech import SpeechPipeline

            sounds = sounds if voices is None else with_voices(sounds, Path(voices))
            _check_names(read, sounds, members, ignore)
            check_sounds(sounds)
            model = None if speaker_model is None else Path(speaker_model)
            unwanted = set(map(normalise_name, ignore))
            pipeline = SpeechPipeline(words, whisper, language, speakers, model, members, unwanted)
            read += map(pipeline.transcribe, sounds)
        source = _joined(read, notes)
    source = _with_attendance(source, members, ignore)
    return pseudonymised(source) if pseudonymise else source


def require_utterances(transcript: Transcript) -> Transcript:
    """The transcript, unless none of its recordings gave any talk: then their problems are raised."""
    if not len(transcript.utterances):
        raise InputError(
            " ".join(f"{group}: {why}" for group, why in transcript.audio["group", "problem"].rows())
        )
    return transcript


def _check_names(
    read: list[Transcript], sounds: list[Sound], members: Sequence[str], ignore: Sequence[str]
) -> None:
    """Sound takes minutes, so a misspelt name is refused before it."""
    known = [name for transcript in read for name in _speakers(transcript)]
    for sound in sounds:
        known += [*sound.tracks, *sound.voices, *(turn.speaker for turn in sound.named_turns)]
    if not known and (named := [name for name in ignore if not is_placeholder(name)]):
        raise InputError(
            f'No voice is known as "{named[0]}". Put a sample of it in the --voices folder, or leave it out '
            'by its number, as in --ignore "Speaker 3".'
        )
    _match_spellings(known, members, [name for name in ignore if not is_placeholder(name)])


def _with_attendance(source: Transcript, members: Sequence[str], ignore: Sequence[str]) -> Transcript:
    """The transcript with `members` added, and the talk of those in `ignore` set aside."""
    speakers = _speakers(source)
    if len(source.audio):  # Someone who was to be left out may not have been heard.
        ignore = [name for name in ignore if normalise_name(name) in map(normalise_name, speakers)]
    present, left_out = _match_spellings(speakers, members, ignore)
    # Where a voice has no name, a member who seems silent may well be that voice.
    placeholders = [name for name in speakers if is_placeholder(name) and name not in left_out]
    unnamed = source.utterances.filter(pl.col("student").is_in(placeholders))
    added = source.with_members(present).members.slice(len(source.members)).join(unnamed, on=TASK, how="anti")
    source, out = (
        replace(source, members=pl.concat([source.members, added], how="diagonal")),
        pl.col("student").is_in(left_out),
    )
    tables = {name: table.filter(~out) for name, table in source.tables().items() if "student" in table}
    tables["ignored"] = pl.concat([source.ignored, source.utterances.filter(out)])
    if len(source.utterances) and not len(tables["utterances"]):
        raise InputError("No speaker is left. Leave out fewer with --ignore.")
    return source.with_tables(tables)


def _speakers(transcript: Transcript) -> list[str]:
    return [*transcript.utterances["student"].unique(maintain_order=True), *transcript.members["student"]]


def _match_spellings(
    speakers: list[str], members: Sequence[str], ignore: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The members, and those to ignore, in the speakers' own spellings."""
    spelt, members = (
        {normalise_name(name): name for name in speakers},
        [n.strip() for n in members if n.strip()],
    )
    for name in (name for name in members if normalise_name(name) not in spelt):
        # Otherwise a speaker's short or long name would be reported as a student who never spoke.
        given = set(normalise_name(name).split())
        if alike := [s for key, s in spelt.items() if given <= set(key.split()) or given > set(key.split())]:
            raise InputError(
                f'Is "{name}" the speaker "{alike[0]}"? Give that name, or else one that tells them apart.'
            )
    ignored = {normalise_name(choose(name, spelt.values(), "a speaker")) for name in ignore}
    return [spelt.get(normalise_name(n), n) for n in members], [
        name for name in speakers if normalise_name(name) in ignored
    ]


def _read_files(paths: list[Path], names: Names) -> tuple[list[Transcript], list[Sound], list[str]]:
    """The transcripts, the sound that is still to be transcribed, and notes on what was passed over."""
    if not paths:
        raise InputError("No file or folder was given.")
    faults, read, sounds, notes = Faults(), {}, [], []
    for given in paths:
        found, passed = talk_in(given)
        if passed:
            named = listing(str(file.relative_to(given)) for file in passed)
            notes.append(f"Not read: {named}. If one holds talk, give its own path.")
        for path in found:
            with faults.gather():
                if not path.exists():
                    raise InputError(f"{path} does not exist. Check the path.")
                if is_audio(path):
                    sounds += find_sounds(path, names)
                elif path.is_dir():
                    read[path] = _of_study(*read_spoken_study([path]))
                else:
                    read[path] = read_transcript(path, names)
    faults.raise_any()
    sounds = [_with_transcript(sound, read) for sound in sounds]
    tasks = [(path, *task) for path, own in read.items() for task in own.utterances[TASK].unique().rows()]
    tasks += [(sound.path, sound.group, sound.task) for sound in sounds]
    owners: dict[tuple[str, ...], Path] = {}
    for path, group, task in tasks:
        if (other := owners.setdefault((normalise_name(group), normalise_name(task)), path)) != path:
            both = [other.name, path.name] if other.name != path.name else [str(other), str(path)]
            raise InputError(
                f'{listing(both)} are both group "{group}", task "{task}". Keep one, '
                'or name them apart, as in "group 1 task 2".'
            )
    return list(read.values()), sounds, notes


def _with_transcript(sound: Sound, read: dict[Path, Transcript]) -> Sound:
    """The recording with the turns of the transcript that has its name, which is taken out of `read`."""
    stem = sound.path.stem
    path = next(
        (path for path in read if stem in (path.stem, Path(path.stem).stem)), None
    )  # "x.transcript.vtt"
    if sound.tracks or path is None:
        return sound
    transcript = read.pop(path)
    if not transcript.tasks["measured"].all():
        raise InputError(
            f"{path.name} has no start and end times, so it cannot name the voices in {sound.path.name}. "
            "Give only one of them."
        )
    named = transcript.utterances.filter(pl.col("student") != UNKNOWN_SPEAKER)
    return replace(sound, named_turns=[Turn(*row) for row in named["student", "start_s", "end_s"].rows()])


def _joined(parts: list[Transcript], notes: list[str]) -> Transcript:
    tables = [part.tables() for part in parts]
    whole = {name: pl.concat((own[name] for own in tables), how="diagonal") for name in tables[0]}
    notes = [*notes, *(note for part in parts for note in part.notes)]
    notes += [f"{group}: {why}" for group, why in whole["audio"]["group", "problem"].rows() if why]
    return replace(parts[0], notes=tuple(dict.fromkeys(notes))).with_tables(whole)


def _of_study(study: Study, speech: pl.DataFrame | None = None) -> Transcript:
    transcript = study_transcript(study, speech)
    if not len(transcript.utterances):
        raise InputError(
            'No event in this study has text. Add a "text" column, or give the transcripts themselves.'
        )
    return transcript


def pseudonymised(transcript: Transcript) -> Transcript:
    """The transcript with its groups, tasks and speakers renamed. Its words stay, for what must read them."""
    events = pl.concat([pl.DataFrame(schema=EVENTS), transcript.utterances], how="diagonal")
    names = Pseudonyms(
        Study(
            builtin_rubric(),
            events,
            members=pl.concat([transcript.members, transcript.audio[TASK]], how="diagonal"),
        )
    )
    tables = transcript.tables()
    tables["recordings"] = transcript.recordings.with_columns(media=pl.lit(None, pl.String))
    tables["audio"] = transcript.audio.with_columns(path=pl.lit(None, pl.String))
    tables["ignored"] = transcript.ignored.with_columns(student=pl.lit(UNKNOWN_SPEAKER))
    tables = {name: names.table(table) for name, table in tables.items()}
    tables["members"] = tables["members"].sort(*TASK, "student")  # A class list's order gives away names.
    return replace(transcript, notes=()).with_tables(tables)


def describe(path: Path) -> dict[str, Any] | None:
    """What a transcript, a recording or a folder of tracks holds, for `inspect`."""
    if is_audio(path):
        sounds = find_sounds(path, Names())
        if not sounds[0].tracks:
            return {"format": "recording", "duration_s": sum(check_audio(s.path).duration_s for s in sounds)}
        tracks = [{"student": student, "file": file.name} for student, file in sounds[0].tracks.items()]
        return {"format": "audio-tracks", "tracks": tracks}
    if not is_transcript(path):
        return None
    transcript = read_transcript(path, Names(student=UNKNOWN_SPEAKER))
    said = transcript.utterances
    speakers = said.group_by(name="student", maintain_order=True).len("annotations")
    return {
        "format": transcript.format,
        "utterances": len(said),
        "duration_s": said["end_s"].max(),
        "tiers": speakers.to_dicts(),
        "notes": list(transcript.notes),
    }
