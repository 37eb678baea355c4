"""Applying a set of writes and deletions, all or none, under one rule.

The rule: groupwork replaces or deletes only what it wrote and nobody has changed since. Other code does not
use this module directly, but the functions of `formats.output`.
"""

import errno
import os
import re
import stat
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from groupwork.data.errors import InputError
from groupwork.data.words import listing
from groupwork.formats.provenance import is_unchanged_output, remember, write_lock

_PARTIAL = re.compile(r"(unfinished-|\.)[0-9a-f]{32}\.partial")


@dataclass
class Transaction:
    """Changes that wait in memory until `commit`, so that a run that is killed before then leaves nothing.

    Attributes:
        contents: What to write, by path.
        new_only: Those paths that may not replace anything, not even an earlier output.
        updated: What each file held when the caller read it in order to add to it; None if it was absent.
        stale: Earlier outputs to delete, if they are unchanged.
        locks: Holds the write lock, from the first update or the commit until it is closed.
    """

    contents: dict[Path, bytes] = field(default_factory=dict)
    new_only: set[Path] = field(default_factory=set)
    updated: dict[Path, bytes | None] = field(default_factory=dict)
    stale: set[Path] = field(default_factory=set)
    locks: ExitStack = field(default_factory=ExitStack)
    _is_locked: bool = False

    def lock(self) -> None:
        """Take the write lock, unless this transaction has it already."""
        if not self._is_locked:
            self.locks.enter_context(write_lock())
            self._is_locked = True

    def commit(self) -> None:
        """Make all the changes, or raise InputError and make none."""
        if not self.contents and not self.stale:
            return
        self.lock()
        changed = self._changed_files()
        for folder in {path.resolve().parent for path in self.contents}:
            _remove_partial_files(folder)
        remember(
            (path, content, "update" if path in self.updated else "result")
            for path, content in self.contents.items()
            if path not in self.new_only
        )
        replace_files(changed)
        for path in self.stale.difference(self.contents):
            with suppress(OSError):
                if is_unchanged_output(path, path.read_bytes()):
                    path.unlink()

    def _changed_files(self) -> dict[Path, bytes]:
        """The contents that differ from what is on disk. Refuses to lose anything of a person's."""
        changed, theirs = {}, []
        for path, content in self.contents.items():
            if (existing := existing_content(path)) == content:
                continue
            changed[path] = content
            if path in self.updated:
                if existing != self.updated[path]:
                    raise InputError(f"{path} was changed while this command ran. Run it again.")
            elif existing and path in self.new_only:
                raise InputError(
                    f"{path} is already there and would be lost. Move it away, or choose another folder."
                )
            elif existing and not is_unchanged_output(path, existing):
                theirs.append(path)
        if theirs:
            raise would_be_lost(theirs)
        return changed


def would_be_lost(paths: list[Path]) -> InputError:
    """The refusal to replace files that may hold someone's work."""
    it = "it" if len(paths) == 1 else "each"
    return InputError(
        f"{listing(map(str, paths), 4)} would be lost: {it} has been changed since groupwork wrote it, or "
        f"comes from elsewhere. Nothing was written. Choose another name, or first move or delete {it}."
    )


def existing_content(path: Path) -> bytes | None:
    """What is at an output's path now; None if nothing is."""
    with _reporting_errors(path):
        if path.exists() and not path.is_file():
            what = "a folder" if path.is_dir() else "not an ordinary file"
            raise InputError(f"{path} cannot be written, since it is {what}. Give the name of a file.")
        return path.read_bytes() if path.exists() else None


def replace_files(contents: Mapping[Path, bytes], new_mode: int = 0o666) -> None:
    """Write every file beside its place, and only then rename them all. A full disk changes nothing."""
    partials: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            with _reporting_errors(path):
                target = path.resolve()  # A link stays a link.
                target.parent.mkdir(parents=True, exist_ok=True)
                # Not hidden: if the run is killed just now, whoever shares the folder can see it.
                partial = target.with_name(f"unfinished-{uuid4().hex}.partial")
                partials[partial] = target
                _write_like(target, partial, content, new_mode)
        try:
            _rename(partials)
        except KeyboardInterrupt:  # Too late to go back, so the set is completed.
            _rename({partial: target for partial, target in partials.items() if partial.exists()})
            raise
    finally:
        for partial in partials:
            with suppress(OSError):
                partial.unlink()


def _write_like(target: Path, partial: Path, content: bytes, new_mode: int) -> None:
    """Write `partial` with the permissions of `target`, or with `new_mode` less the umask if that is new."""
    earlier = target.stat() if target.exists() else None
    partial.touch(0o600 if earlier else new_mode, exist_ok=False)
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if earlier:
        with suppress(OSError, AttributeError):  # Windows and memory sticks have no groups.
            os.chown(partial, -1, earlier.st_gid)
        with suppress(OSError):
            partial.chmod(stat.S_IMODE(earlier.st_mode))


def _rename(partials: Mapping[Path, Path]) -> None:
    for partial, target in partials.items():
        with _reporting_errors(target):
            partial.replace(target)


def _remove_partial_files(folder: Path) -> None:
    """Delete what a killed run left, which may hold real names. Under the lock, none is a live run's."""
    for path in folder.glob("*.partial"):
        if _PARTIAL.fullmatch(path.name):
            with suppress(OSError):
                path.unlink()


@contextmanager
def _reporting_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        mend = "Make room, or choose" if error.errno == errno.ENOSPC else "Choose"
        raise InputError(f"{path} cannot be written: {error.strerror}. {mend} another place.") from None
