"""Secret links: the teacher's sign-in, her signed-in devices, and links for one group or student."""

import secrets
import time
from dataclasses import dataclass
from hashlib import sha256

from groupwork.classroom.store.database import Database, insert

TEACHER, SIGN_IN, OBSERVER = "teacher", "signin", "observer"
HOUR_S = 3600
SESSION_S = 30 * 24 * HOUR_S


@dataclass(frozen=True)
class Link:
    """Who is asking. A link of one `kind` opens only the routes under `/link/KIND/TOKEN/`."""

    id: str
    kind: str
    activity_id: str | None
    group_id: str | None
    student_id: str | None
    expires_at: float


def _hash(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()


def issue(db: Database, kind: str, lasts_s: float, **about: str) -> str:
    """A new token. `about` may hold `activity_id`, `group_id` and `student_id`."""
    token, now = secrets.token_urlsafe(18), time.time()
    with db.write() as connection:
        connection.execute("DELETE FROM links WHERE expires_at < ?", [now])
        insert(connection, "links", token_hash=_hash(token), kind=kind, expires_at=now + lasts_s, **about)
    return token


def find(db: Database, kind: str, token: str) -> Link | None:
    rows = db.rows(
        "SELECT id, kind, activity_id, group_id, student_id, expires_at FROM links "
        "WHERE token_hash = ? AND kind = ? AND expires_at > ?",
        *(_hash(token), kind, time.time()),
    )
    return Link(*rows[0]) if rows else None


def link_path(kind: str, token: str) -> str:
    return f"/link/{kind}/{token}/"
