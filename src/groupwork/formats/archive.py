"""Reading the parts of a zip file, such as a workbook, without letting it fill the memory."""

import io
import zipfile
import zlib

from groupwork.data.errors import InputError
from groupwork.formats.text import check_size

MAX_EXPANSION, SMALL_BYTES, MAX_PARTS = 200, 20_000_000, 10_000


class Archive:
    """A zip file within the limits. `name` is its name in messages."""

    def __init__(self, data: bytes, name: str) -> None:
        self._damaged = InputError(f"{name} is cut off, damaged or locked with a password. Save it again.")
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise self._damaged from None
        self.parts = self._zip.infolist()
        size = sum(part.file_size for part in self.parts)
        check_size(f"{name}, unpacked,", size)
        if size > max(SMALL_BYTES, MAX_EXPANSION * len(data)):
            raise InputError(
                f"{name} unpacks to {size // len(data):,} times its size; "
                f"the limit is {MAX_EXPANSION} times. Save it again from the program that made it."
            )
        if len(self.parts) > MAX_PARTS:
            raise InputError(
                f"{name} has {len(self.parts):,} parts; the limit is {MAX_PARTS:,}. Split it up."
            )

    def read(self, part: zipfile.ZipInfo) -> bytes:
        """Unpack one part. Only stored and deflated parts are read: zipfile cannot cap the size of others."""
        if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise self._damaged
        try:
            with self._zip.open(part) as file:
                return file.read(part.file_size + 1)
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError):
            raise self._damaged from None
