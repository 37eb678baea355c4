"""A class's movement model: kept in the database as a model file."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from groupwork.classroom.store.database import Database, insert
from groupwork.data.errors import InputError

if TYPE_CHECKING:  # It brings scikit-learn, which the app starts without.
    from groupwork.movement.methods.recogniser import Recogniser


def open_model(file: bytes, scratch: Path) -> "Recogniser":
    """The model in a file's bytes, if it suits phones that are worn any way round."""
    from groupwork.api import movement

    with TemporaryDirectory(dir=scratch) as folder:
        path = Path(folder) / "That file"
        path.write_bytes(file)
        model = movement.load_model(path)
    if not getattr(model, "any_orientation", True):
        raise InputError(
            "That model expects every phone to be worn the same way round. "
            "Train it again with `groupwork movement train --any-orientation`."
        )
    return model


def keep_model(db: Database, class_id: str, file: bytes, learned_from: Iterable[str] = ()) -> None:
    """Replace the class's model. `learned_from` holds the ids of phones whose deletion must delete it."""
    with db.write() as connection:
        connection.execute("DELETE FROM movement_models WHERE class_id = ?", [class_id])
        connection.execute("DELETE FROM movement_refits WHERE class_id = ?", [class_id])
        model_id = insert(connection, "movement_models", class_id=class_id, file=file)
        connection.executemany(
            "INSERT INTO movement_sources VALUES (?, ?)", [(model_id, phone) for phone in learned_from]
        )


def model_file(db: Database, class_id: str) -> bytes | None:
    """The class's model as the bytes of its file, if it has one."""
    rows = db.rows("SELECT file FROM movement_models WHERE class_id = ?", class_id)
    return rows[0]["file"] if rows else None


class Models:
    """Each class's model, opened once."""

    def __init__(self, db: Database, scratch: Path) -> None:
        self.db, self.scratch = db, scratch
        self._opened: dict[str, tuple[str, Recogniser]] = {}

    def of(self, class_id: str) -> "Recogniser | None":
        """The class's model, if it has one."""
        with self.db.read() as connection:
            row = connection.execute(
                "SELECT id FROM movement_models WHERE class_id = ?", [class_id]
            ).fetchone()
            known = self._opened.get(class_id)
            if row is None:
                self._opened.pop(class_id, None)
                return None
            if known is None or known[0] != row["id"]:
                [(file,)] = connection.execute("SELECT file FROM movement_models WHERE id = ?", [row["id"]])
                known = self._opened[class_id] = row["id"], open_model(file, self.scratch)
        return known[1]
