"""The rubrics that activities use. Each is stored whole, so that a past lesson keeps its meaning."""

import json
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256

from groupwork.classroom.store.database import Database
from groupwork.classroom.store.roster import unused_name
from groupwork.data.rubric import Layer, Rubric, builtin_rubric, parse_rubric
from groupwork.reports.charts import code_colours, ink_on


@dataclass(frozen=True)
class Button:
    """A code as the pages show it."""

    name: str
    short: str
    colour: str
    ink: str
    definition: str


def store_rubric(db: Database, rubric: Rubric) -> str:
    """Store a rubric, and return its id. Versions that differ only in `wordings` or `talk` are one rubric."""
    settings, meaning = json.dumps(rubric.settings()), rubric.settings()
    for layer in meaning["layers"].values():
        for code in layer["codes"].values():
            code.pop("wordings", None)
            code.pop("talk", None)
    rubric_id = sha256(json.dumps(meaning).encode()).hexdigest()[:16]
    if not db.rows("SELECT 1 FROM rubrics WHERE id = ? AND settings = ?", rubric_id, settings):
        db.run(
            "INSERT INTO rubrics VALUES (?, ?) ON CONFLICT DO UPDATE SET settings = excluded.settings",
            rubric_id,
            settings,
        )
    return rubric_id


def remove_rubric(db: Database, rubric_id: str) -> None:
    """Remove a rubric, unless an activity has used it."""
    db.run("DELETE FROM rubrics WHERE id = ? AND id NOT IN (SELECT rubric_id FROM activities)", rubric_id)


@lru_cache(maxsize=64)
def stored_rubric(settings: str) -> Rubric:
    """The rubric in a row's `settings`."""
    return parse_rubric(json.loads(settings), "a stored rubric")


def all_rubrics(db: Database) -> dict[str, Rubric]:
    """The rubrics by id, the built-in one first. A later version of one has a number after its name."""
    found = {store_rubric(db, builtin_rubric()): builtin_rubric()}
    for rubric_id, settings in db.rows("SELECT id, settings FROM rubrics ORDER BY rowid"):
        rubric = stored_rubric(settings)
        name = unused_name(rubric.name, [earlier.name for earlier in found.values()])
        found.setdefault(rubric_id, rubric.model_copy(update={"name": name}))
    return found


def buttons(layer: Layer) -> dict[str, Button]:
    """How the pages show each code of a layer, by its name."""
    return {
        name: Button(name, code.short or name, colour, ink_on(colour), code.definition or "")
        for (name, code), colour in zip(layer.codes.items(), code_colours(layer), strict=True)
    }
