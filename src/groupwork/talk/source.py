"""Opening talk from whatever holds it. Transcripts need only the core install."""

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
from groupwork.recording.tracks import find_tracks, recording_folder
from groupwork.talk.readers.files import is_audio, talk_in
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
    pseudonymise: bool = False,
) -> Transcript:
    """The talk in transcript files, a study, a folder of audio tracks, or a folder of any of these.

    `group`, `task` and `student` fill in what a file does not say. `members` are students who were there,
    so that one who never spoke is seen. `ignore` names speakers to leave out, such as the teacher.
    Without `words`, audio gives only who spoke when, which is far quicker. Without `language`, Whisper
    takes it to be English unless it is sure of another.
    """
    members, ignore, tiers = ([n] if isinstance(n, str) else n for n in (members, ignore, tiers))
    if isinstance(source, Study):
        source = _of_study(source)
    elif not isinstance(source, Transcript):
        names = Names(group, task, student, tiers)
        read, tracks, notes = _read_files(as_paths(source), names)
        # Tracks take minutes, so all that can be refused is refused before them.
        known = [*(name for own in read.values() for name in _speakers(own)), *_students(tracks)]
        _, left_out = _as_spelt(known, members, ignore)
        read |= _read_tracks(tracks, names, left_out, words, whisper, language)
        source = _joined(list(read.values()), notes)
    present, left_out = _as_spelt(_speakers(source), members, ignore)
    source, out = source.with_members(present), pl.col("student").is_in(left_out)
    tables = {name: table.filter(~out) for name, table in source.tables().items() if "student" in table}
    tables["ignored"] = pl.concat([source.ignored, source.utterances.filter(out)])
    source = source.with_tables(tables)
    if not len(source.utterances):
        raise InputError("No speaker is left. Leave out fewer with --ignore.")
    return pseudonymised(source) if pseudonymise else source


def _speakers(transcript: Transcript) -> list[str]:
    return [*transcript.utterances["student"].unique(maintain_order=True), *transcript.members["student"]]


def _students(folders: list[Path]) -> list[str]:
    return [student for folder in folders for student in find_tracks(folder)]


def _as_spelt(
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


def _read_files(paths: list[Path], names: Names) -> tuple[dict[Path, Transcript], list[Path], list[str]]:
    """What is written down, the folders of tracks that are still to be heard, and notes."""
    if not paths:
        raise InputError("No file or folder was given.")
    faults, read, tracks, notes = Faults(), {}, [], []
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
                    tracks.append(path)
                elif path.is_dir():
                    read[path] = _of_study(*read_spoken_study([path]))
                else:
                    read[path] = read_transcript(path, names)
    faults.raise_any()
    tasks = [(path, *task) for path, own in read.items() for task in own.utterances[TASK].unique().rows()]
    tasks += [(path, *names.of(recording_folder(path).name).values()) for path in tracks]
    owners: dict[tuple[str, ...], Path] = {}
    for path, group, task in tasks:
        if (other := owners.setdefault((normalise_name(group), normalise_name(task)), path)) != path:
            both = [other.name, path.name] if other.name != path.name else [str(other), str(path)]
            raise InputError(
                f'{listing(both)} are both group "{group}", task "{task}". Keep one, '
                'or name them apart, as in "group 1 task 2".'
            )
    return read, tracks, notes


def _read_tracks(
    folders: list[Path],
    names: Names,
    ignore: list[str],
    words: bool,
    whisper: str | None,
    language: str | None,
) -> dict[Path, Transcript]:
    if not folders:
        return {}
    from groupwork.recording.whisper import WHISPER, Whisper
    from groupwork.talk.speech import check_tracks, transcribe

    check_tracks(folders)
    model = Whisper(whisper or WHISPER, language) if words else None
    return {folder: transcribe(folder, model, names, ignore) for folder in folders}


def _joined(parts: list[Transcript], notes: list[str]) -> Transcript:
    tables = [part.tables() for part in parts]
    whole = {name: pl.concat((own[name] for own in tables), how="diagonal") for name in tables[0]}
    notes = [*notes, *(note for part in parts for note in part.notes)]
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
    names = Pseudonyms(Study(builtin_rubric(), events, members=transcript.members))
    tables = transcript.tables()
    tables["recordings"] = transcript.recordings.with_columns(media=pl.lit(None, pl.String))
    tables["audio"] = transcript.audio.with_columns(path=pl.lit(None, pl.String))
    tables["ignored"] = transcript.ignored.with_columns(student=pl.lit(UNKNOWN_SPEAKER))
    tables = {name: names.table(table) for name, table in tables.items()}
    tables["members"] = tables["members"].sort(*TASK, "student")  # A class list's order gives away names.
    return replace(transcript, notes=()).with_tables(tables)


def describe(path: Path) -> dict[str, Any] | None:
    """What a transcript or a folder of tracks holds, for `inspect`."""
    if is_audio(path):
        tracks = [{"student": student, "file": file.name} for student, file in find_tracks(path).items()]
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
