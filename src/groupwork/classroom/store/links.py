"""Secret links: the teacher's sign-in, her signed-in devices, and links for one group or student."""

import secrets
import time
from dataclasses import dataclass, fields
from hashlib import sha256

from groupwork.classroom.store.database import Database, insert

TEACHER, SIGN_IN, OBSERVER = "teacher", "signin", "observer"
HOUR_S = 3600
SESSION_S = 30 * 24 * HOUR_S


@dataclass(frozen=True)
class Link:
    """Who is asking. A link of one `kind` opens only the routes under `/link/KIND/TOKEN/`."""

    id: str
    token_hash: str
    kind: str
    activity_id: str | None
    group_id: str | None
    student_id: str | None
    issued_at: float
    expires_at: float
    withdrawn_at: float | None

    @property
    def works(self) -> bool:
        """Whether it has neither run out nor been withdrawn."""
        return self.withdrawn_at is None and time.time() < self.expires_at


_SELECT = f"SELECT {', '.join(column.name for column in fields(Link))} FROM links"


def token_hash(token: str) -> str:
    """What the database keeps of a token."""
    return sha256(token.encode(errors="replace")).hexdigest()


def issue(db: Database, kind: str, lasts_s: float, **scope: str) -> str:
    """Make a link, and return its token. `scope` may hold `activity_id`, `group_id` and `student_id`."""
    token, now = secrets.token_urlsafe(18), time.time()
    times = {"issued_at": now, "expires_at": now + lasts_s}
    with db.write() as connection:
        connection.execute("DELETE FROM links WHERE expires_at < ? AND activity_id IS NULL", [now])
        insert(connection, "links", token_hash=token_hash(token), kind=kind, **times, **scope)
    return token


def find(db: Database, kind: str, token: str) -> Link | None:
    """The link with this token, whether or not it still `works`."""
    rows = db.rows(f"{_SELECT} WHERE token_hash = ? AND kind = ?", token_hash(token), kind)
    return Link(*rows[0]) if rows else None


def of_activity(db: Database, activity_id: str, kind: str) -> list[Link]:
    """An activity's links of one kind, the earliest first, whether or not they still work."""
    rows = db.rows(f"{_SELECT} WHERE activity_id = ? AND kind = ? ORDER BY rowid", activity_id, kind)
    return [Link(*row) for row in rows]


def withdraw(db: Database, activity_id: str, link_id: str) -> None:
    """Stop one of an activity's links from working."""
    db.run(
        "UPDATE links SET withdrawn_at = ? WHERE id = ? AND activity_id = ? AND withdrawn_at IS NULL",
        *(time.time(), link_id, activity_id),
    )


def link_path(kind: str, token: str) -> str:
    """The path that a link opens."""
    return f"/link/{kind}/{token}/"
