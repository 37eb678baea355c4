"""What a folder of sound files holds: a track for each student, or recordings of whole groups."""

import re
from pathlib import Path

from groupwork.data.errors import InputError
from groupwork.data.words import listing, natural_key, normalise_name
from groupwork.recording.audio import SUFFIXES, VIDEO_SUFFIXES

MAX_TRACKS = 12
_ZOOM_VIDEO = re.compile(r"video\d+|zoom_\d+|GMT\d{8}-\d{6}_Recording.*", re.IGNORECASE)
_GROUP = re.compile(r"(?<![^\W_])(?:group|team|grp)[ _-]?(\d{1,9})", re.IGNORECASE)
_ZOOM_FOLDER = "audio record"
_ZOOM_MIX = re.compile(r"audio\d{7,}|audio_only(?:_\d+)?|GMT\d{8}-\d{6}_Recording", re.IGNORECASE)
# As Zoom named them on a computer until 2021, as it names them in the cloud, and as it does on a computer.
_ZOOM_NAMED = re.compile(r"audio_only_(?:\d+_)+(.+)|(?:GMT.*_Recording_separate\d+_|Audio only - )(.+)", re.I)
_ZOOM_UNNAMED = re.compile(r"GMT.*_Recording_separate(\d+)")
_ZOOM_JOINED = re.compile(r"audio(.*\D)(\d*?)\d{7,11}")


def audio_files(folder: Path, suffixes: tuple[str, ...] = SUFFIXES) -> list[Path]:
    """The audio in a folder, or in the subfolder where Zoom puts each participant's."""
    inner = [path for path in folder.iterdir() if path.is_dir() and normalise_name(path.name) == _ZOOM_FOLDER]
    files = (inner[0] if inner else folder).iterdir()
    found = [path for path in files if path.suffix.lower() in suffixes and not path.name.startswith(".")]
    return sorted(found, key=lambda path: natural_key(path.name))


def other_recordings(folder: Path) -> str:
    """A note on the videos among the tracks, which may be students', or ""."""
    tracks = {file.stem for file in audio_files(folder)}
    files = (file for file in audio_files(folder, VIDEO_SUFFIXES) if file.stem not in tracks)
    others = listing(file.name for file in files if not _ZOOM_VIDEO.fullmatch(file.stem))
    return others and f"Not read as tracks: {others}. If one is a student's own, export its sound as WAV."


def group_recordings(path: Path) -> list[Path]:
    """The recordings of whole groups at a path, or none if it is a folder of one group's tracks.

    These are a file itself; a folder's only recording, as from Zoom; or files named after several groups.
    """
    if not path.is_dir():
        return [path]
    sounds = audio_files(path)
    stems = {file.stem for file in sounds}
    files = [*sounds, *(file for file in audio_files(path, VIDEO_SUFFIXES) if file.stem not in stems)]
    own = [file for file in files if not (_ZOOM_MIX.fullmatch(file.stem) or _ZOOM_VIDEO.fullmatch(file.stem))]
    groups = [_GROUP.search(file.stem) for file in own]
    if len({int(found[1]) for found in groups if found}) > 1:
        return own
    if len(own) > 1:
        return []
    mixes = [file for file in sounds if _ZOOM_MIX.fullmatch(file.stem)]
    return mixes or own or files


def find_tracks(path: Path) -> dict[str, Path]:
    """Each student's file in a folder. Zoom's recording of everyone together is passed over."""
    files = [file for file in audio_files(path) if not _ZOOM_MIX.fullmatch(file.stem)]
    if len(files) < 2:
        raise InputError(
            f"{path.name} has fewer than two tracks. {other_recordings(path)} "
            "If each is a whole group's, give the files themselves."
        )
    if len(files) > MAX_TRACKS:
        raise InputError(
            f"{path.name} holds {len(files)} tracks; the limit is {MAX_TRACKS}. "
            "Give each group a folder of its own. If each file is a whole group's, give the files themselves."
        )
    return files_by_student(files)


def files_by_student(files: list[Path]) -> dict[str, Path]:
    """Files that are named after students, by those names."""
    names = [_student(file.stem) for file in files]
    keys = [normalise_name(name) for name in names]
    if same := [file.name for file, key in zip(files, keys, strict=True) if keys.count(key) > 1]:
        raise InputError(
            f"{listing(same)} seem to be the same student's. Keep one file for each student, or rename them."
        )
    return dict(zip(names, files, strict=True))


def recording_folder(folder: Path) -> Path:
    """The folder whose name says which group this is: not Zoom's subfolder of tracks."""
    folder = folder.resolve()
    return folder.parent if normalise_name(folder.name) == _ZOOM_FOLDER else folder


def mixed_recording(folder: Path) -> Path | None:
    """Zoom's recording of everyone together, which is the one to listen to while correcting."""
    files = (file for file in recording_folder(folder).iterdir() if file.suffix.lower() in SUFFIXES)
    return min((file for file in files if _ZOOM_MIX.fullmatch(file.stem)), default=None)


def _student(stem: str) -> str:
    if named := _ZOOM_NAMED.fullmatch(stem):
        return (named[1] or named[2]).replace("_", " ")
    if unnamed := _ZOOM_UNNAMED.fullmatch(stem):
        return f"Track {unnamed[1]}"
    if joined := _ZOOM_JOINED.fullmatch(stem):
        # Zoom adds the track's number and ten digits. Any before those are the name's, as in "Tablet 2".
        spaced = re.sub(r"(?<=[a-z])(?<!Mc)(?<!\bi)(?=[A-Z])|_", " ", joined[1])
        return f"{spaced} {joined[2]}".strip()
    return stem.strip()
