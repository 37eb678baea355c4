"""Which sound files make up each task. Only names and headers are read here: no model runs."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from groupwork.data.errors import Faults, InputError
from groupwork.data.words import normalise_name
from groupwork.recording.audio import SUFFIXES, VIDEO_SUFFIXES, check_audio
from groupwork.recording.folders import (
    audio_files,
    files_by_student,
    find_tracks,
    group_recordings,
    recording_folder,
)
from groupwork.recording.turns import Turn
from groupwork.talk.readers.transcript import Names


@dataclass(frozen=True, eq=False)
class Sound:
    """One task's sound: a recording of the whole group, or a folder of `tracks` by student.

    A recording's speakers are named from samples of their `voices`, or from a transcript's `named_turns`.
    Unless they are `own_voices`, the samples serve several groups, and do not say who was in this one.
    """

    group: str
    task: str
    path: Path
    tracks: dict[str, Path] = field(default_factory=dict)
    voices: dict[str, Path] = field(default_factory=dict)
    own_voices: bool = True
    named_turns: list[Turn] = field(default_factory=list)


def find_sounds(path: Path, names: Names) -> list[Sound]:
    """The tasks in a sound file or a folder of them."""
    recordings = group_recordings(path)
    if not path.is_dir() or len(recordings) > 1:
        return [Sound(*_task(names, file.stem), file) for file in recordings]
    task = _task(names, recording_folder(path).name)
    return [Sound(*task, recordings[0]) if recordings else Sound(*task, path, find_tracks(path))]


def with_voices(sounds: list[Sound], folder: Path) -> list[Sound]:
    """Give each recording the voice samples in the subfolder named after its group, or else in `folder`."""
    if not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder. --voices takes a folder with a sound file for each student."
        )
    subfolders = {normalise_name(path.name): path for path in folder.iterdir() if path.is_dir()}
    one_group = len({sound.group for sound in sounds}) == 1

    def attach(sound: Sound) -> Sound:
        own = subfolders.get(normalise_name(sound.group)) or subfolders.get(normalise_name(sound.path.stem))
        files = audio_files(own or folder, (*SUFFIXES, *VIDEO_SUFFIXES))
        if not (files := [file for file in files if not file.samefile(sound.path)]):
            raise InputError(
                f'{own or folder} has no voices for group "{sound.group}". Put a few seconds of each student '
                'in a file named after them, such as "Ana.m4a".'
            )
        return replace(sound, voices=files_by_student(files), own_voices=bool(own) or one_group)

    return [sound if sound.tracks else attach(sound) for sound in sounds]


def check_sounds(sounds: list[Sound]) -> None:
    """Refuse at once every file whose header is unreadable or past a limit."""
    faults = Faults()
    files = (f for s in sounds for f in (*(s.tracks.values() or [s.path]), *s.voices.values()))
    for file in dict.fromkeys(files):
        with faults.gather():
            check_audio(file)
    faults.raise_any()


def _task(names: Names, stem: str) -> tuple[str, str]:
    fields = names.of(stem)
    return fields["group"], fields["task"]
