"""What one page leaves for the next. It is kept in memory only, and not for long."""

import secrets
import threading
import time
from typing import TypeVar

KEEP_S = 3600
MOST = 20
T = TypeVar("T")


class ShortTermStore:
    """The latest few values, each for an hour, under keys that can go in a link."""

    def __init__(self) -> None:
        self._values: dict[str, tuple[float, object]] = {}
        self._lock = threading.Lock()

    def put(self, value: object) -> str:
        """Keep a value, and return its key."""
        key, now = secrets.token_hex(8), time.time()
        with self._lock:
            fresh = [(name, entry) for name, entry in self._values.items() if entry[0] > now]
            self._values = dict([*fresh[1 - MOST :], (key, (now + KEEP_S, value))])
        return key

    def get(self, key: str, kind: type[T]) -> T | None:
        """The value under a key, if it is still kept and is of that kind."""
        until, value = self._values.get(key, (0, None))
        return value if until > time.time() and isinstance(value, kind) else None

    def forget(self, key: str) -> None:
        """Drop one value."""
        with self._lock:
            self._values.pop(key, None)

    def clear(self) -> None:
        """Drop everything, as after a deletion: a value may hold a student's name."""
        with self._lock:
            self._values = {}
