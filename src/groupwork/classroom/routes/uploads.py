"""Files that the teacher sends, put where the readers can open them."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from fastapi import UploadFile

from groupwork.classroom.store.database import disk_full
from groupwork.data.errors import InputError
from groupwork.data.words import natural_key
from groupwork.formats.archive import Archive
from groupwork.formats.text import check_size

MAX_DROP_BYTES = 100_000_000


@contextmanager
def saved(scratch: Path, files: Sequence[UploadFile]) -> Iterator[list[Path]]:
    """The uploads under their own names, in a private folder, for as long as the block runs."""
    with TemporaryDirectory(dir=scratch) as folder:
        paths = []
        for file in (file for file in files if file.filename):
            name = PureWindowsPath(file.filename or "").name
            try:
                with (Path(folder) / name).open("xb") as copy:
                    shutil.copyfileobj(file.file, copy)
            except (OSError, ValueError) as error:
                if disk_full(error):
                    raise
                raise InputError(
                    f'"{name[:80]}" was given twice, or its name cannot be used. Rename it.'
                ) from None
            paths.append(Path(folder) / name)
        if not paths:
            raise InputError("No file was chosen. Choose one first.")
        try:
            yield paths
        except InputError as error:
            faults = (fault.replace(f"{folder}/", "").replace(f"{folder}\\", "") for fault in error.faults)
            raise InputError(*faults) from None


def unzipped(files: list[UploadFile]) -> list[list[UploadFile]]:
    """The files of each study: those that were dropped or, of a zip dropped alone, those in each folder.

    Only the app's own export, which has a folder for each rubric, may have several.
    """
    name = PureWindowsPath(files[0].filename or "").name
    if len(files) > 1 or not name.lower().endswith(".zip"):
        return [files]
    archive = Archive(files[0].file.read(), name)
    check_size(f"{name}, unpacked,", sum(part.file_size for part in archive.parts), MAX_DROP_BYTES)
    parts = {PureWindowsPath(part.filename): part for part in archive.parts if not part.is_dir()}
    shown = [path for path in parts if not path.name.startswith(".")]
    folders = sorted({path.parent for path in shown}, key=lambda folder: natural_key(str(folder)))
    if not folders or (len(folders) > 1 and not all(re.fullmatch(r"rubric-\d+", f.name) for f in folders)):
        raise InputError(f"{name} is empty or has several folders. Unzip it, and drop in one folder's files.")
    return [
        [
            UploadFile(BytesIO(archive.read(parts[path])), filename=path.name)
            for path in shown
            if path.parent == folder
        ]
        for folder in folders
    ]
