"""Transcripts dropped into the app: a report on who took part, which needs no model."""

from collections.abc import Sequence
from pathlib import Path

from groupwork.classroom.extension import Extension
from groupwork.data.errors import InputError
from groupwork.talk.participation.result import participation
from groupwork.talk.readers.files import is_audio, is_talk
from groupwork.talk.source import read_talk


def report(paths: Sequence[Path], pseudonymise: bool, leave_out: Sequence[str]) -> str | None:
    """The report on dropped transcripts, or None if the files are not transcripts."""
    if all(map(is_audio, paths)):
        raise InputError("A recording is added to its activity. Open the activity, and then Microphones.")
    transcripts = [path for path in paths if is_talk(path)]
    if not transcripts:
        return None
    if other := next((path for path in paths if path not in transcripts), None):
        if all(path.suffix.lower() == ".eaf" for path in transcripts):
            return None  # A study may keep its speech in files of its own.
        raise InputError(f"{other.name} is not a transcript. Drop transcripts and other files in separately.")
    return participation(read_talk(paths, ignore=leave_out, pseudonymise=pseudonymise)).html()


EXTENSION = Extension(report=report, accepts="transcripts (.vtt, .srt, .docx, .txt or a table)")
