"""Which files and folders hold talk."""

from collections.abc import Sequence
from pathlib import Path

from groupwork.data.words import natural_key
from groupwork.formats.elan.eaf import read_eaf
from groupwork.formats.tables import reader as table
from groupwork.recording import audio
from groupwork.recording.folders import audio_files, recording_folder
from groupwork.talk.readers import subtitles
from groupwork.talk.readers.speech_tiers import speech_tiers
from groupwork.talk.readers.transcript import DOCUMENT_SUFFIXES, is_transcript

_UNREADABLE_DOCUMENTS = (".doc", ".odt", ".pdf", ".rtf")


def is_audio(path: Path) -> bool:
    """Whether this is a recording, or a folder of them that has no transcript in it."""
    if not path.is_dir():
        return path.suffix.lower() in (*audio.SUFFIXES, *audio.VIDEO_SUFFIXES)
    recordings = {file.stem for file in audio_files(path)}
    if not recordings:
        others = _files(path, (".eaf", *subtitles.SUFFIXES, *table.SUFFIXES))
        return bool(_files(path, audio.VIDEO_SUFFIXES)) and all(file.suffix == ".txt" for file in others)
    # Recordings beside ELAN files or tables of the same names are each of a whole group.
    named = any(file.stem in recordings for file in _files(path, (".eaf", *table.SUFFIXES)))
    return not (named or (path / "events.csv").exists() or _files(path, subtitles.SUFFIXES))


def is_talk(path: Path) -> bool:
    """Whether a file is a transcript, or an ELAN file with speech and no codes."""
    if path.suffix.lower() != ".eaf":
        return is_transcript(path)
    document = read_eaf(path)
    speech = speech_tiers(document)
    others = [tier for tier in document.tiers if tier not in speech and not tier.parent and tier.values]
    return bool(speech) and not others and not any(tier.parent for tier in speech)


def talk_in(path: Path) -> tuple[list[Path], list[Path]]:
    """The transcripts and folders of tracks in a folder, and what may hold talk but was passed over there.

    A study, a folder of tracks or a file stands for itself.
    """
    if not path.is_dir() or is_audio(path):
        return [path], []
    timed, others = _files(path, subtitles.SUFFIXES), _files(path, (".eaf", *table.SUFFIXES))
    # Zoom saves a meeting's live captions beside its transcript.
    names = {file.name for file in timed}
    timed = [f for f in timed if ".cc." not in f.name or f.name.replace(".cc.", ".transcript.") not in names]
    documents = _files(path, DOCUMENT_SUFFIXES)
    talk = [file for file in [*others, *documents] if is_talk(file)]
    # A table that is no transcript may be a study's, but plain text may as well be notes.
    tables = [file for file in others if file not in talk and not (talk and file.suffix.lower() == ".txt")]
    if tables and not timed:
        return [path], []
    found = [*timed, *(file for file in talk if not _is_by_product(file, timed))]
    unread = [*others, *(file for file in documents if file.suffix.lower() == ".docx" or file in talk)]
    passed = [*(file for file in unread if file not in found), *_files(path, _UNREADABLE_DOCUMENTS)]
    # Beside a transcript, a folder may hold the same meeting's tracks, or drafts made from it.
    descend = not found and not any(path.rglob("*.eaf"))
    for folder in (p for p in _files(path, None) if p.is_dir() and not p.is_symlink()):
        if descend:
            inner, over = talk_in(folder)
            if inner == [folder] and not is_audio(folder):
                passed.append(folder)
            else:
                found, passed = [*found, *inner], [*passed, *over]
        elif found and recording_folder(folder) != path.resolve():
            passed.append(folder)
    return (found, passed) if found else ([path], [])


def _is_by_product(file: Path, subtitle_files: list[Path]) -> bool:
    """Whether a text is a meeting's chat, or another copy of talk that subtitles give with better times."""
    if file.suffix.lower() not in (".txt", *DOCUMENT_SUFFIXES) or not subtitle_files:
        return file.stem.lower() in ("chat", "meeting_saved_chat", "meeting_saved_new_chat")
    same_name = file.stem in {other.stem for other in subtitle_files}
    return same_name or file.stem.lower().endswith(("chat", "closed_caption"))


def _files(folder: Path, suffixes: Sequence[str] | None) -> list[Path]:
    """The folder's entries with one of the suffixes, or all of them, in natural order and none hidden."""
    shown = (path for path in folder.iterdir() if not path.name.startswith((".", "~$", "__MACOSX")))
    found = [path for path in shown if suffixes is None or path.suffix.lower() in suffixes]
    return sorted(found, key=lambda path: natural_key(path.name))
